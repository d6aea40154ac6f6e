"""The detector, the recognisers and the script classifier: pixels in, lines or characters out."""
