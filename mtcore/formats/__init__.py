"""The file formats of machine translation, one module for each."""
