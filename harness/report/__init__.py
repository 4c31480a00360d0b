"""report.html and report.md, drawn from summary.json and manifest.json alone."""
