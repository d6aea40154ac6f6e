"""PP-OCR on ONNX Runtime, on the CPU."""
