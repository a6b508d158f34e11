"""The choice from a list: tuning of weights, minimum Bayes risk, and reranking."""
