"""Decides what can only be told from several blocks or pages, before any format is written."""
