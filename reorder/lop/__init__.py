"""The Linear Ordering Problem and its search, with nothing about language."""
