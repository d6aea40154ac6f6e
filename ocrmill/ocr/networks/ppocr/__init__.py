"""Runs PP-OCR's detector and recogniser on ONNX Runtime, on the CPU."""
