"""Beam search over the orders of a bag of words (Hasler et al. 2017)."""

MAX_BEAM = 4096
