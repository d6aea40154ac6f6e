"""A page's words, from a PDF's text layer, from OCR, or from a vision-language model."""
