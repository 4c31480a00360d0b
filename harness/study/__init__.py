"""What one revision of a run produced, and the folder that keeps it."""
