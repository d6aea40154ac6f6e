"""Scores ocrmill on pages with known truth, and compares the scores with stored ones. See docs/accuracy.md."""
