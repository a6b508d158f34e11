"""Tokens, subword marks, vocabularies and corpus cleaning."""
