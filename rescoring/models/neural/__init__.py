"""What the neural word models share: settings, training, word vectors and attention."""
