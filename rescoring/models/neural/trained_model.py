"""Train, save and load the neural word-ordering models."""

import math
import operator
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.optim import AdamW

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History, ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.quantisation import halved
from mtcore.text.tokens import Sentence
from mtcore.training import tensors
from mtcore.training.loop import Schedule
from mtcore.training.muon import Muon
from mtcore.training.torch_learner import TorchLearner
from rescoring.models.alphabet import Symbols, saved_preparations
from rescoring.models.model_table import WORD_MODELS, label_of
from rescoring.models.neural.network import Network
from rescoring.models.neural.neural_word_model import NeuralWordModel
from rescoring.models.neural.settings import FULL_BUDGET, NeuralSettings
from rescoring.models.trainer_protocol import TrainingText
from rescoring.wordmodel import Sources, Traits
from third_party.preparation import NO_PREPARATIONS, Preparations

_CAPACITY = {"cpu": 2048, "cuda": 16_384}
_SMALL_TEXT = 500_000  # a text of fewer tokens gets no more passes than one of this size
_STEPS = 4000
_BATCH_TOKENS = (512, 4096)


class _Encoded(NamedTuple):
    contexts: Ragged  # each sentence's bag or source
    tokens: Ragged


@dataclass(frozen=True)
class TrainedModel(NeuralWordModel):
    """A neural word model that Lopside trained, with all that its file keeps."""

    trainer: NeuralSettings
    symbols: dict[str, Symbols]
    history: History
    preparations: Preparations = NO_PREPARATIONS

    @classmethod
    def train(
        cls, text: TrainingText, dev: TrainingText, trainer: NeuralSettings, checkpoint: Path | None
    ) -> "TrainedModel":
        symbols = {
            side: Symbols.learn(sentences, trainer.pieces, trainer.vocabulary)
            for side, sentences in zip(("target", "source"), text, strict=True)
            if sentences is not None
        }
        torch.manual_seed(trainer.seed)
        model = cls._untrained(trainer, symbols, [])
        with model.network.in_training(symbols["target"]):
            model._fit(model._encode(text), model._encode(dev), checkpoint)
        for weights in model.network.parameters():  # so that its file is half as large
            weights.data = weights.data.half().float()
        return model

    @classmethod
    def load(cls, file: ModelFile, trainer: NeuralSettings) -> "TrainedModel":
        sides = file.header["words"].items()
        symbols = {side: Symbols.load(words, file.arrays, side) for side, words in sides}
        model = cls._untrained(trainer, symbols, file.header["passes"])
        tensors.load_weights(model.network, file.arrays)
        names = reversed(symbols) if trainer.writes_source else symbols
        by_side = dict(zip(names, symbols.values(), strict=True))
        return model.with_preparations(saved_preparations(file, by_side))

    def with_preparations(self, preparations: Preparations) -> "TrainedModel":
        source = preparations.source if "source" in self.symbols else None
        return replace(self, preparations=preparations._replace(source=source))

    def score(self, sentences: Sequence[Sentence], sources: Sources = None) -> Array:
        return super().score(*self.trainer.oriented(TrainingText(sentences, sources)))

    def save(self, path: str | Path) -> None:
        self.as_file().save(Path(path))

    def as_file(self) -> ModelFile:
        arrays = {name: halved(array) for name, array in tensors.weights_of(self.network).items()}
        words = {}
        for side, symbols in self.symbols.items():
            arrays |= symbols.dump(side)
            words[side] = symbols.vocabulary.words
        header = {"words": words, "training": asdict(self.trainer), "passes": self.history}
        header |= self.preparations.as_header()
        return ModelFile(self.traits.kind, header, arrays)

    @classmethod
    def _untrained(
        cls, trainer: NeuralSettings, symbols: dict[str, Symbols], history: History
    ) -> "TrainedModel":
        target = symbols["target"]
        source = symbols.get("source")
        kind = WORD_MODELS.name_of(trainer)
        capacity = _CAPACITY[tensors.device().type]
        abilities = trainer.can_draft, trainer.can_choose, trainer.can_link
        traits = Traits(
            kind, trainer.reads, trainer.history, capacity, trainer.goes_left_to_right, *abilities
        )
        network = trainer.build_network(target, source).to(tensors.device()).eval()
        alphabets = target.alphabet, trainer.source_alphabet(source) if source else None
        return cls(traits, network, *alphabets, trainer, symbols, history)

    def _fit(self, text: _Encoded, dev: _Encoded, checkpoint: Path | None) -> None:
        network = self.network
        trainer = self.trainer
        optimiser = (
            partial(Muon, network) if trainer.uses_muon else partial(AdamW, network.parameters())
        )
        learner = TorchLearner(
            network,
            optimiser(trainer.rate, (0.9, 0.99), weight_decay=trainer.decay, fused=True),
            partial(_training_loss, network, text),
            lambda: {"perplexity": _perplexity(network, dev)},
            trainer.seed,
        )
        passes = _plan_passes(text.tokens.lengths, network.words_in(text.contexts), trainer)
        schedule = Schedule(label_of(trainer), passes, operator.le)
        state = Checkpoint(
            checkpoint, trainer, *(array for rows in (*text, *dev) for array in rows)
        )
        self.history.extend(learner.fit(schedule, state))

    def _encode(self, text: TrainingText) -> _Encoded:
        return _Encoded(self.contexts(*text), self.alphabet.sentences(text.sentences))


def _plan_passes(written: Array, read: Array, trainer: NeuralSettings) -> list[list[Array]]:
    """Batches, from the lengths of the sentences and their contexts.

    A small corpus gets more passes and smaller batches, so that it has enough steps. A lower
    budget takes fewer steps and not smaller ones, which would be slower for each token.
    """
    tokens = int(written.sum())
    passes, full_passes = (
        trainer.passes or max(budget // max(tokens, _SMALL_TEXT), trainer.fewest_passes(tokens))
        for budget in (trainer.budget, FULL_BUDGET)
    )
    size = int(np.clip(full_passes * tokens // _STEPS, *_BATCH_TOKENS))
    lengths = np.maximum(written, read * 3 // 4)
    random = np.random.default_rng(trainer.seed)
    excess = read - written  # alike in a batch, to spare padding
    return [tensors.batches_by_length(lengths, size, random, excess) for _ in range(passes)]


def _loss(network: Network, text: _Encoded, rows: Array) -> torch.Tensor:
    return network.loss(*(tensors.padded(side.take(rows), -1) for side in text))


def _training_loss(network: Network, text: _Encoded, rows: Array) -> torch.Tensor:
    with tensors.mixed_precision():
        return _loss(network, text, rows).float() / text.tokens.take(rows).values.size


@torch.inference_mode()
def _perplexity(network: Network, text: _Encoded) -> float:
    batches = tensors.batches_by_length(text.tokens.lengths, 512)
    total = sum(_loss(network, text, rows).item() for rows in batches)
    return math.exp(min(total / len(text.tokens.values), 50))
