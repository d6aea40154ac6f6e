"""The Mistral OCR API, as a translation over the service."""
