"""Decides whether a page's result is whole, and how sure it is."""
