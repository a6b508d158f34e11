"""New hypotheses for a list: re-permutation, the list bag and its drafts."""
