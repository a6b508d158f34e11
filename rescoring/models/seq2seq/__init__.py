"""`seq2seq`, `reverse` and `r2l`: generate a sentence from its source, or the other way round."""
