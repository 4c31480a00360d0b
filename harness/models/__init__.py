"""One adapter a file, one contract (`base.py`), one registry, and the preprocessing they share."""
