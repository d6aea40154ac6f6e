"""Tesseract, from the system's packages, as a recogniser of single lines."""
