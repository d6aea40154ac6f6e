"""Buckets as inputs and as --out."""
