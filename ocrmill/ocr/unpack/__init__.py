"""Makes images, PDFs and typeset pages of Office files, mail and archives. This runs in workers."""
