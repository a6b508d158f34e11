"""Luigi tasks: each names its inputs and calls one function of a lower floor."""
