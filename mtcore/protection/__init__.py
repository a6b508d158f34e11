"""What keeps a user's text whole through translation: addresses, numbers, tags, terms, capitals."""
