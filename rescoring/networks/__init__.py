"""The torch networks behind the neural word models."""
