"""Stages that train and mix word-ordering models, and order bags of words with them."""

import time
from pathlib import Path

from mtcore.formats.weights import read_weights, write_weights
from mtcore.io.writing import write_json
from mtcore.kernels.threads import limit_torch
from mtcore.text.tokens import read_sentences, write_sentences
from rescoring.models.model_table import load_model, read_text, train_model
from rescoring.search.bag_search import order_words
from rescoring.search.mix_weights import HEURISTIC, tune_mix, weighted
from rescoring.settings import LmTraining, Search
from rescoring.wordmodel import WordModel
from tasks.framework.stage import File, Stage, Value

MODEL, OUTPUT = "model", "output"

Model = File | str
"""A model's file, or a name on the Hugging Face hub."""
Text = tuple[File, File | None]
"""Sentences, and any sources of theirs."""


def load_models(models: tuple[Model, ...]) -> list[WordModel]:
    limit_torch(1)  # each of our threads takes a batch of its own
    return [load_model(model if isinstance(model, str) else model.path) for model in models]


def _paths(text: Text) -> tuple[Path, Path | None]:
    return text[0].path, text[1].path if text[1] else None


class TrainWordModel(Stage):
    """`MODEL`, and its dev perplexity after each pass."""

    training: LmTraining = Value()
    text: Text = Value()
    dev: Text | None = Value(default=None)

    uses_threads = uses_gpu = holds_corpus = True

    def build(self, folder: Path) -> None:
        dev = read_text(*_paths(self.dev)) if self.dev else None
        model = train_model(self.training, *read_text(*_paths(self.text)), dev, self.checkpoint)
        model.save(folder / MODEL)
        write_json(folder / "passes.json", getattr(model, "history", []))


class TuneMix(Stage):
    """The `weights` of some models and of the unigram heuristic."""

    models: tuple[Model, ...] = Value()
    dev: Text = Value()
    search: Search = Value()
    trials: int = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        (sentences, sources), threads = read_text(*_paths(self.dev)), self.workspace.threads
        models = load_models(self.models)
        weights = tune_mix(models, sentences, self.search, sources, self.trials, threads)
        write_weights(folder / "weights", weights)


class Order(Stage):
    """`OUTPUT` from the bags of a text, and how long the search took.

    A search that names its heuristic runs it at its own weight, and not at the tuned one.
    """

    models: tuple[Model, ...] = Value()
    mix: TuneMix | None = Value()
    search: Search = Value()
    text: Text = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        weights = read_weights(self.mix.folder / "weights") if self.mix else None
        if weights and self.search.heuristic:
            del weights[HEURISTIC]
        mix, search = weighted(load_models(self.models), weights, self.search)
        bags = list(map(sorted, read_sentences(self.text[0].path)))
        sources = read_sentences(self.text[1].path) if self.text[1] else None
        order_words(bags[:1], mix, search, sources)  # so that loading is not timed
        start = time.perf_counter()
        output = order_words(bags, mix, search, sources, self.workspace.threads)
        write_json(folder / "search.json", {"seconds": time.perf_counter() - start})
        write_sentences(folder / OUTPUT, output)
