"""Seeded pages with their truth, set by real typesetters. docs/accuracy.md says how to use and extend them."""
