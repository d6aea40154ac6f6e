"""Generic scheduling. Nothing here knows of OCR, images or HTTP."""
