"""The word-ordering models of Hasler et al. (2017), and some beyond them."""
