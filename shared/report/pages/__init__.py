"""The HTML views, written to report.html and served live."""
