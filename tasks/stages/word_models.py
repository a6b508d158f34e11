"""Stages that train and mix word-ordering models, and order bags of words with them."""

import time
from pathlib import Path
from typing import NamedTuple

from mtcore.formats.weights import read_weights, write_weights
from mtcore.io.locations import Location
from mtcore.io.writing import write_json
from mtcore.kernels.threads import limit_torch
from mtcore.text.tokens import read_sentences, write_sentences
from rescoring.models.model_files import load_model
from rescoring.models.pretrained.hub_name import HUB, HubName
from rescoring.models.trainer_protocol import TrainingText, WordModelTrainer
from rescoring.ordering.mix_weights import HEURISTIC, tune_mix, weighted
from rescoring.search.bag_search import SearchSettings, order_words
from rescoring.wordmodel import WordModel
from tasks.framework.stage import File, Stage, Value
from third_party.extras import require_extra
from third_party.preparation import Preparations
from third_party.pretrained_models import hub_model, try_loading

MODEL = "model"
OUTPUT = "output"


class ModelWithOptions(NamedTuple):
    location: Location
    options: str


Model = File | Location | ModelWithOptions
"""A model's file, or a Hugging Face model."""


class TextFiles(NamedTuple):
    sentences: File
    sources: File | None = None
    preparations: File | None = None  # that gave these words, if they are a user's own text

    def read(self) -> TrainingText:
        sources = read_sentences(self.sources.path) if self.sources else None
        return TrainingText(read_sentences(self.sentences.path), sources)


def load_models(models: tuple[Model, ...]) -> list[WordModel]:
    limit_torch(1)  # each of our threads takes a batch of its own
    return [load_model(_name_of(model)) for model in models]


def _name_of(model: Model) -> str | Path:
    if isinstance(model, ModelWithOptions):
        return f"{_name_of(model.location)}?{model.options}"
    return model.path if isinstance(model, File) else HUB + model.address


def pretrained_model(name: str) -> Model:
    """A Hugging Face model that has been seen to work."""
    require_extra("transformers", "encoder")
    address, options = HubName.parse(name)
    try_loading("rescoring.models.model_files:load_model", HUB + name.removeprefix(HUB))
    return ModelWithOptions(hub_model(address), options) if options else hub_model(address)


class TrainWordModel(Stage):
    """`MODEL`, and its dev perplexity after each pass."""

    trainer: WordModelTrainer = Value()
    text: TextFiles = Value()
    dev: TextFiles | None = Value(default=None)

    uses_threads = uses_gpu = holds_corpus = True

    def build(self, folder: Path) -> None:
        text = self.text.read()
        dev = self.dev.read() if self.dev else None
        model = self.trainer.train(text, dev, self.checkpoint)
        if file := self.text.preparations:
            preparations = Preparations.from_header(file.stage.read_json(file.name))
            model = model.with_preparations(preparations)
        model.save(folder / MODEL)
        write_json(folder / "passes.json", getattr(model, "history", []))


class TuneMix(Stage):
    """The `weights` of some models and of the unigram heuristic."""

    models: tuple[Model, ...] = Value()
    dev: TextFiles = Value()
    search: SearchSettings = Value()
    trials: int = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        sentences, sources = self.dev.read()
        threads = self.workspace.threads
        models = load_models(self.models)
        weights = tune_mix(models, sentences, self.search, sources, self.trials, threads)
        write_weights(folder / "weights", weights)


class Order(Stage):
    """`OUTPUT` from the bags of a text, and how long the search took.

    A search that names its heuristic runs it at its own weight, and not at the tuned one.
    """

    models: tuple[Model, ...] = Value()
    mix: TuneMix | None = Value()
    search: SearchSettings = Value()
    text: TextFiles = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        weights = read_weights(self.mix.folder / "weights") if self.mix else None
        if weights and self.search.heuristic:
            del weights[HEURISTIC]
        mix, search = weighted(load_models(self.models), weights, self.search)
        sentences, sources = self.text.read()
        bags = list(map(sorted, sentences))
        order_words(bags[:1], mix, search, sources)  # so that loading is not timed
        start = time.perf_counter()
        output = order_words(bags, mix, search, sources, self.workspace.threads)
        write_json(folder / "search.json", {"seconds": time.perf_counter() - start})
        write_sentences(folder / OUTPUT, output)
