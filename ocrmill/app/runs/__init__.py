"""A run of `ocrmill ocr`: from paths to outputs, here, on a server or on a Ray cluster."""
