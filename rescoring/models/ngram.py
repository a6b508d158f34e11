"""`ngram`: a Kneser-Ney language model, with a search that never leaves Numba."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mtcore.engine.ngram import automaton
from mtcore.engine.ngram.arpa import read_arpa, write_arpa
from mtcore.engine.ngram.automaton import END, Automaton, NgramModel, Ngrams
from mtcore.engine.ngram.binary_model import packed, unpacked
from mtcore.engine.ngram.kneser_ney import estimate
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import number
from mtcore.kernels.jit import kernel
from mtcore.settings import setting
from mtcore.text.tokens import Sentence
from rescoring.models.alphabet import Symbols, cut, saved_preparations
from rescoring.models.trainer_protocol import SavableModel, TrainingText, WordModelTrainer
from rescoring.search.beam_step import Bag, Beam, Rules, extend_beam, open_slots, prune
from rescoring.wordmodel import Sources, Traits, padded_bags
from third_party.preparation import NO_PREPARATIONS, Preparation, Preparations

NGRAM = "ngram"


class NgramTrainer(WordModelTrainer):
    order: int = setting(5, "order of ngram and nplm", low=1, high=9)

    guides_expansion = is_decoder_lm = True

    def check_output(self, path: Path) -> None:
        if self.pieces:
            super().check_output(path)

    def train(
        self, text: TrainingText, dev: TrainingText | None = None, checkpoint: Path | None = None
    ) -> SavableModel:
        sentences = [sentence for sentence in text.sentences if sentence]
        symbols = Symbols.learn(sentences, self.pieces)
        _, orders = estimate(cut(sentences, symbols.pieces), self.order)
        return NgramWordModel(symbols, orders, self)

    def load(self, file: ModelFile) -> SavableModel:
        names = ([f"{k} {column}" for column in Ngrams._fields] for k in range(1, self.order + 1))
        orders = [Ngrams(*(file.arrays[name] for name in row)) for row in names]
        symbols = Symbols.load(file.header["words"], file.arrays, "target")
        preparations = saved_preparations(file, {"target": symbols})
        return NgramWordModel(symbols, orders, self, preparations)


@dataclass(frozen=True)
class _Scorer(ABC):
    """An n-gram automaton as a word model."""

    symbols: Symbols

    @property
    @abstractmethod
    def _model(self) -> NgramModel: ...

    @property
    def traits(self) -> Traits:
        return Traits(NGRAM, "nothing", max((self._model.order or 1) - 1, 1))

    def score(self, sentences: Sequence[Sentence], sources: Sources = None) -> Array:
        return self._model.score(self.symbols.alphabet.sentences(sentences, ended=False))

    def unigrams(self, units: Sequence[str]) -> Array:
        return self.symbols.alphabet.unigrams(units)

    def begin(self, bags: Sequence[Sentence], sources: Sources = None) -> "_Prefixes":
        units = self.symbols.alphabet.units(unit for bag in padded_bags(bags) for unit in bag)
        states = np.full((len(bags), 1), automaton.start_state(self._model.automaton), np.int32)
        return _Prefixes(self._model.automaton, units, states)

    def search_alone(self, units: Sentence, bag: Bag, weight: float, rules: Rules) -> Beam:
        """The final beam of this model alone. Hypotheses recombine by its exact state."""
        ids = self.symbols.alphabet.units(units)
        return _search(self._model.automaton, ids, bag, float(weight), rules)


@dataclass(frozen=True)
class DecoderNgrams(_Scorer):
    """A decoder's language model, from its binary form."""

    model: NgramModel

    @classmethod
    def load(cls, file: ModelFile) -> "DecoderNgrams":
        model = unpacked(file)
        ids = np.arange(len(model.vocabulary), dtype=np.int32)
        unigrams = model.score(Ragged.from_lengths(ids, np.ones_like(ids)), edges=False)
        return cls(Symbols(model.vocabulary.words, unigrams.astype(np.float32)), model)

    @property
    def preparations(self) -> Preparations:
        return Preparations(target=Preparation.of_vocabulary(self.symbols.vocabulary.words))

    def as_file(self) -> ModelFile:
        return packed(self.model)

    @property
    def _model(self) -> NgramModel:
        return self.model


@dataclass(frozen=True)
class NgramWordModel(_Scorer):
    orders: list[Ngrams]
    trainer: NgramTrainer | None = None
    preparations: Preparations = NO_PREPARATIONS

    @classmethod
    def of_arpa(cls, path: Path) -> "NgramWordModel":
        """The model in an ARPA file. With no counts, the heuristic takes its 1-gram scores."""
        vocabulary, orders = read_arpa(path)
        unigrams = np.zeros(len(vocabulary), np.float32)
        unigrams[orders[0].words[:, 0]] = orders[0].scores * np.log(10)
        preparations = Preparations(target=Preparation.of_vocabulary(vocabulary.words))
        return cls(Symbols(vocabulary.words, unigrams), orders, None, preparations)

    def with_preparations(self, preparations: Preparations) -> "NgramWordModel":
        return replace(self, preparations=preparations._replace(source=None))

    def save(self, path: str | Path) -> None:
        """Write a model file or, if the name has the suffix .arpa, an ARPA file for other tools."""
        path = Path(path)
        if self.trainer:
            self.trainer.check_output(path)
        if ".arpa" in path.suffixes or self.trainer is None:
            return write_arpa(path, self.symbols.vocabulary, self.orders)
        return self.as_file().save(path)

    def as_file(self) -> ModelFile:
        trainer = self.trainer or NgramTrainer(order=len(self.orders))
        arrays = self.symbols.dump("target")
        for order, ngrams in enumerate(self.orders, 1):
            arrays |= {f"{order} {column}": values for column, values in ngrams._asdict().items()}
        header = {"words": self.symbols.vocabulary.words, "training": asdict(trainer)}
        return ModelFile(NGRAM, header | self.preparations.as_header(), arrays)

    @cached_property
    def _model(self) -> NgramModel:
        return NgramModel.build(self.symbols.vocabulary, self.orders)


class _Prefixes:
    def __init__(self, model: Automaton, units: Ragged, states: Array) -> None:
        self._automaton = model
        self._units = units
        self._states = states
        self._scores, self._next_states = _advance_batch(model, units, states)

    def next_scores(self) -> Array:
        return self._scores

    def extend(self, parents: Array, slots: Array) -> tuple["_Prefixes", float]:
        bags = np.arange(len(parents))[:, None]
        states = np.ascontiguousarray(self._next_states[bags, parents, slots])
        unit_count = self._scores.shape[2] * len(bags)
        units = Ragged(self._units.values, self._units.offsets[: unit_count + 1])
        return _Prefixes(self._automaton, units, states), 0.0

    def end_scores(self) -> Array:
        return _end_scores(self._automaton, self._states.ravel()).reshape(self._states.shape)


@kernel
def _search(model: Automaton, units: Ragged, bag: Bag, weight: float, rules: Rules) -> Beam:
    beam = Beam(np.zeros(1), np.zeros((1, 0), np.int64))
    states = np.full(1, automaton.start_state(model), np.int32)
    for _ in bag.firsts:
        is_open = open_slots(beam, bag.firsts, rules.max_shift)
        steps = np.zeros(is_open.shape)
        following = np.zeros(is_open.shape, np.int32)
        _advance_open(model, units, states, is_open, steps, following)
        steps *= weight
        parents, slots = prune(beam, bag, is_open, steps, following, rules)
        beam = extend_beam(beam, steps, parents, slots)
        states = following.ravel()[parents * len(bag.firsts) + slots]
    return Beam(beam.scores + weight * _end_scores(model, states), beam.paths)


@kernel
def _advance_open(
    model: Automaton, units: Ragged, states: Array, is_open: Array, scores: Array, following: Array
) -> None:
    """Fill in [prefix, slot] scores and next states, a slot at a time so that arcs stay cached."""
    for slot in range(is_open.shape[1]):
        start = units.offsets[slot]
        end = units.offsets[slot + 1]
        for prefix, state in enumerate(states):
            if is_open[prefix, slot]:
                step = automaton.advance_span(model, state, units.values, start, end)
                scores[prefix, slot], following[prefix, slot] = step


@kernel
def _advance_batch(model: Automaton, units: Ragged, states: Array) -> tuple[Array, Array]:
    """[bag, prefix, slot] scores and next states. Most prefixes repeat an earlier one's state."""
    bags, prefixes = states.shape
    size = (len(units.offsets) - 1) // bags
    scores = np.zeros((bags, prefixes, size))
    following = np.zeros((bags, prefixes, size), np.int32)
    is_open = np.ones((prefixes, size), np.bool_)
    for bag in range(bags):
        bag_units = Ragged(units.values, units.offsets[bag * size :])
        numbers, firsts = number(states[bag].astype(np.int64))
        count = len(firsts)
        _advance_open(
            model, bag_units, states[bag][firsts], is_open[:count], scores[bag], following[bag]
        )
        for prefix in range(prefixes - 1, 0, -1):  # each row comes from one at or above it
            for slot in range(size):
                scores[bag, prefix, slot] = scores[bag, numbers[prefix], slot]
                following[bag, prefix, slot] = following[bag, numbers[prefix], slot]
    return scores, following


@kernel
def _end_scores(model: Automaton, states: Array) -> Array:
    return np.array([automaton.advance(model, state, END)[0] for state in states])
