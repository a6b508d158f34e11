"""Word-ordering models (Hasler et al. 2017), n-best rescoring and significance tests."""
