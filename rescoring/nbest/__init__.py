"""Rescoring of n-best lists: add scores and new orders, tune weights, and choose."""
