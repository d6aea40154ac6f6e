"""Whole documents as HTML, in as many designs as can be drawn by lot. They fit the layout model, and check it.

An element with `data-label` is one region. One of the class `flow` holds regions that are read from top to bottom.
`browser.measuring()` sets a page of `DOCUMENT_KINDS`, and gives its truth and its PDF.
"""
