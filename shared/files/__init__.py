"""Reading the files that people write, with every problem placed by file, line and field."""
