"""Reading and writing files: text, models, checkpoints and downloads."""
