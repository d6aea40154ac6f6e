"""Compares a result with its page, and says how far it can be trusted."""
