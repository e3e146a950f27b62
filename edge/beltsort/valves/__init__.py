"""The process that owns the outputs and enforces every limit."""
