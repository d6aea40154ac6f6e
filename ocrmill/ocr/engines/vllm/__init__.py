"""Vision-language models behind a vLLM server."""
