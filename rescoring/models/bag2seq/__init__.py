"""`bag2seq`: generates a sentence from its bag of words (Hasler et al. 2017)."""
