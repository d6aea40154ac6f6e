"""Turns loose lines into labelled blocks in reading order."""
