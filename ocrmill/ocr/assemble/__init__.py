"""Makes paragraphs and cells of a page's regions, and places them on the page as shown."""
