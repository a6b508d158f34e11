"""An n-gram model as a small file of arrays, from which a decoder starts at once."""

import sys
from pathlib import Path

import numpy as np

from mtcore.engine.ngram.arpa import load_arpa
from mtcore.engine.ngram.automaton import STATE, UNKNOWN, Automaton, NgramModel, arc_table
from mtcore.io.binary_copy import binary_form
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array
from mtcore.kernels.quantisation import coded, narrowest
from mtcore.text.vocabulary import Vocabulary

AUTOMATON = "automaton"


def packed(model: NgramModel) -> ModelFile:
    """The arcs in the order of their states, with only the states that an arc can reach."""
    arcs, states, _ = model.automaton
    arcs = arcs[arcs["key"] != 0]
    arcs = arcs[np.argsort(arcs["key"])]
    origins = arcs["key"] >> 32
    is_used = _with_shorter_states(np.concatenate([origins, arcs["state"]]), states)
    numbers = np.cumsum(is_used) - 1
    arrays = {
        "sizes": narrowest(np.bincount(numbers[origins], minlength=numbers[-1] + 1)),
        "words": narrowest((arcs["key"] & 0xFFFFFFFF) - 1),
        "following": narrowest(numbers[arcs["state"]]),
        "shorter": narrowest(numbers[states["shorter"][is_used]]),
    }
    arrays["score levels"], arrays["scores"] = coded(arcs["score"])
    arrays["backoff levels"], arrays["backoffs"] = coded(states["backoff"][is_used])
    return ModelFile(AUTOMATON, {"words": model.vocabulary.words, "order": model.order}, arrays)


def unpacked(file: ModelFile) -> NgramModel:
    arrays = file.arrays
    states = np.empty(len(arrays["shorter"]), STATE)
    states["shorter"] = arrays["shorter"]
    states["backoff"] = arrays["backoff levels"][arrays["backoffs"]]
    scores = arrays["score levels"][arrays["scores"]]
    sizes, words, following = (
        arrays[name].astype(np.uint32, copy=False) for name in ("sizes", "words", "following")
    )
    automaton = Automaton(arc_table(sizes, words, following, scores), states)
    vocabulary = Vocabulary(map(sys.intern, file.header["words"]), UNKNOWN)  # the table's own words
    return NgramModel(vocabulary, automaton, file.header["order"])


def load_language_model(path: Path) -> NgramModel:
    """The model in an ARPA file, or in its binary form."""
    file = binary_form([path], AUTOMATON)
    return unpacked(file) if file else load_arpa(path)


def _with_shorter_states(reached: Array, states: Array) -> Array:
    """For each state, whether it is one of these, or one that they back off to."""
    is_used = np.zeros(len(states), bool)
    while len(reached):
        is_used[reached] = True
        reached = states["shorter"][reached]
        reached = reached[~is_used[reached]]
    return is_used
