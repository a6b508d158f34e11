"""An ARPA file's automaton, stored beside it so that a decoder starts at once."""

from itertools import chain
from pathlib import Path

from mtcore.engine.ngram.arpa import load_arpa
from mtcore.engine.ngram.automaton import (
    ARC,
    STATE,
    UNKNOWN,
    Automaton,
    NgramModel,
    build_automaton,
)
from mtcore.engine.ngram.kneser_ney import KneserNey
from mtcore.io.binary_copy import BinaryCopy
from mtcore.text.vocabulary import Vocabulary


def save_automaton(arpa: Path, model: KneserNey) -> None:
    parts = chain.from_iterable(map(model.ngrams, range(1, len(model.sizes) + 1)))
    automaton = build_automaton(model.sizes, parts)
    save_binary_model(arpa, NgramModel(model.vocabulary, automaton))


def save_binary_model(arpa: Path, model: NgramModel) -> None:
    with BinaryCopy.written(arpa) as copy:
        copy.save_words(model.vocabulary.words)
        copy.append("arcs", model.automaton.arcs)
        copy.append("states", model.automaton.states)


def load_language_model(arpa: Path) -> NgramModel:
    if not (copy := BinaryCopy.find(arpa)):
        return load_arpa(arpa)
    automaton = Automaton(copy.read("arcs", ARC), copy.read("states", STATE))
    return NgramModel(Vocabulary(copy.words(), UNKNOWN), automaton)
