"""One reader a format. Each turns a file into writings in the file's order, and says what it left out."""
