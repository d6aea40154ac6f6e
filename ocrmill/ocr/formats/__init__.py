"""Output formats. Each writes page by page, so that a long document is never in memory whole."""
