"""`ocrmill bench`: what batching gains on this machine, with these files."""
