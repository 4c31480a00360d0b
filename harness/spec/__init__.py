"""What the user asks for: the YAML spec, its schema and the dataset catalogue."""
