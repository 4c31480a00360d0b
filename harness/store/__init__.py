"""Finished cells on disk, and the result files derived from them."""
