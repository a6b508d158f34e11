"""Hugging Face models as word models."""
