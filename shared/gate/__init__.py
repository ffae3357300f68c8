"""The release gate: figures in, a verdict out."""
