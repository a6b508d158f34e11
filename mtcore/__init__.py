"""What every stage stands on: text and file formats, and the built-in phrase-based engine."""
