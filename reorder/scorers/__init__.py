"""Pair scorers, which reward each pair of words for staying in order."""
