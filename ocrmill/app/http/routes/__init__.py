"""ocrmill's own routes."""
