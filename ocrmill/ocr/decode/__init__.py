"""Turns files into page pixels. All but `sniff` runs native decoders, so only workers call it."""
