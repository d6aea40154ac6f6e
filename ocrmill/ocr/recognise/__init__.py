"""Finds the lines of a picture and its way up, and recognises their characters."""
