"""The training loop that all scorers and neural word models share."""
