"""Reads the detected lines, each with the recogniser of its script."""
