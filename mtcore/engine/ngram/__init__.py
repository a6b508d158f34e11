"""Back-off n-gram language models: estimation, ARPA files and queries."""
