"""Supervised processes for native code."""
