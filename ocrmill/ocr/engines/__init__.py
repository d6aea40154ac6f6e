"""Engines take batches of page references and read them."""
