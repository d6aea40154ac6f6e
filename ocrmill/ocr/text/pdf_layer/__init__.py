"""Takes the words of a born-digital PDF from the file itself."""
