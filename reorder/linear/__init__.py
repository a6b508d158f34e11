"""The default scorer: logistic regression on hashed features of a word pair.

It predicts three things from the same features: whether the pair keeps its order, and whether
either word comes directly after the other in the target.
"""
