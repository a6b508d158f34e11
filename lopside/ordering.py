"""Train word-ordering models on lines of text, and order bags of words with them."""

from collections.abc import Sequence
from pathlib import Path

from mtcore.errors import LopsideError, require_same_length
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import split_given
from rescoring.models.model_table import SavableModel, load_model, train_model
from rescoring.search.bag_search import evenly, order_words
from rescoring.settings import LmTraining, Search
from rescoring.wordmodel import WordModel


def train_word_model(
    kind: str,
    lines: Sequence[str],
    *,
    source: Sequence[str] | None = None,
    preset: str = "default",
    width: int | None = None,
    passes: int | None = None,
    pieces: int = 0,
    seed: int = 1,
) -> SavableModel:
    """An ngram, nplm, rnnlm, bag2seq or seq2seq model, which has a `save(path)` method."""
    training = LmTraining.of(kind, preset, width=width, passes=passes, pieces=pieces, seed=seed)
    return train_model(
        training, split_given(lines), None if source is None else split_given(source)
    )


def load_word_model(name: str | Path) -> WordModel:
    """A saved model, an ARPA or KenLM file, or `hf:` and the name of a causal language model."""
    return load_model(name)


def order(
    bags: Sequence[str],
    models: Sequence[WordModel],
    *,
    weights: Sequence[float] | None = None,
    source: Sequence[str] | None = None,
    beam: int = 64,
    heuristic: str | None = None,
) -> list[str]:
    """Each line's words in their best order, under a log-linear mix of the models."""
    if not models or len(weights or models) != len(models):
        raise LopsideError("Give one model or more, and a weight for each or for none.")
    if source is not None:
        require_same_length(("bags", len(bags)), ("source", len(source)))
    mix = list(zip(models, weights, strict=True)) if weights else evenly(models)
    units, sources = list(map(whole_words, split_given(bags))), source and split_given(source)
    return list(map(" ".join, order_words(units, mix, Search(beam, heuristic), sources or None)))
