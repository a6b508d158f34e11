"""`rnnlm`: an LSTM language model (Zaremba et al. 2014)."""
