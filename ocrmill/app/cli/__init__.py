"""The `ocrmill` command."""
