"""`nplm`: a feed-forward language model over the last few words (Vaswani et al. 2013)."""
