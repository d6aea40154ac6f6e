"""Files to pages, pages to text, text to output formats."""
