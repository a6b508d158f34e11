"""Optimisers of feature weights on n-best lists: MERT and MIRA."""
