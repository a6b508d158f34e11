"""A phrase-based stack decoder for Moses' models."""
