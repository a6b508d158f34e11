"""Phrase and lexicalised reordering tables, as Moses computes and writes them."""
