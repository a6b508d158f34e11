"""The reference of a prepared split, as translations are scored against it."""

from pathlib import Path

from mtcore.io.reading import read_lines
from mtcore.text.tokens import read_sentences
from third_party.moses_tokenizer import detokenize


def reference_lines(split: Path, language: str, is_raw: bool) -> list[str]:
    """Raw text as it came, and tokenised text detokenised as the translations are."""
    if is_raw:
        return read_lines(split.with_suffix(".reference"))
    sentences = read_sentences(split.with_suffix(".target"))
    return [detokenize(tokens, language, was_raw=False) for tokens in sentences]
