"""The layout model: a small graph network that labels a page's lines, and tells which belong together."""
