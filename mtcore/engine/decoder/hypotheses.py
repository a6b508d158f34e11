"""A decoder's hypothesis: its record, its features, and the state by which it recombines."""

from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder import translation_options as columns
from mtcore.engine.decoder.translation_options import FORWARD, Options
from mtcore.engine.ngram.automaton import (
    END,
    Automaton,
    advance,
    advance_fragment,
)
from mtcore.engine.phrases.extract_pairs import DISCONTINUOUS, MONOTONE, SWAP
from mtcore.kernels.arrays import Array, Record
from mtcore.kernels.hashing import mix
from mtcore.kernels.jit import inline_kernel

ROOT = 0
NO_RIVAL = -1

HYPOTHESIS = np.dtype(
    [
        ("score", "f8"),
        ("future", "f8"),
        ("owed", "f8"),  # the estimated score of the jumps that its gaps call for
        ("window", "i8"),  # bit k says whether source word gap + k is covered
        ("gap", "i4"),  # the first source word that is not
        ("start", "i4"),  # the last phrase
        ("end", "i4"),
        ("option", "i4"),
        ("parent", "i4"),
        ("rival", "i4"),  # the next best hypothesis that recombined with this one
        ("state", "i4"),
        ("model_score", "f4"),  # of the last phrase
        ("second_state", "i4"),  # the same two for any second language model, or else 0
        ("second_score", "f4"),
    ]
)


class Search(NamedTuple):
    """The models, weights and limits that all sentences share."""

    options: Options
    model: Automaton
    second_model: Automaton  # read only if the options have words for it
    weights: Array
    distortion_limit: int
    stack_size: int
    pop_limit: int
    early_distortion: bool


class Source(NamedTuple):
    spans: Array  # [start, length - 1]: the phrase there, or -1
    swaps: Array  # [l, r]: the LOP reward for putting all of the first r words before word l


@inline_kernel
def add_features(
    search: Search, source: Source, hypotheses: Array, step: Record, out: Array
) -> None:
    """Add the unweighted feature values of a hypothesis' last phrase to `out`."""
    parent = hypotheses[step["parent"]]
    values = search.options.values
    for feature in range(columns.DISTORTION, len(out)):
        out[feature] += values[step["option"], feature]
    turn = orientation(parent, step["start"], step["end"])
    out[turn] += values[step["option"], turn]
    if step["parent"] != ROOT:
        out[FORWARD + turn] += values[parent["option"], FORWARD + turn]
    out[columns.DISTORTION] -= abs(step["start"] - parent["end"])
    out[columns.LANGUAGE_MODEL] += step["model_score"]
    out[columns.SECOND_MODEL] += step["second_score"]
    out[columns.LINEAR_ORDERING] += swap_reward(source, parent, step["start"], step["end"])


@inline_kernel
def orientation(parent: Record, start: int, end: int) -> int:
    if start == parent["end"]:
        return MONOTONE
    return SWAP if end == parent["start"] else DISCONTINUOUS


@inline_kernel
def swap_reward(source: Source, parent: Record, start: int, end: int) -> float:
    """The LOP reward for translating a span before the words left open on its left."""
    reward = 0.0
    if len(source.swaps):
        for word in range(parent["gap"], start):
            if not parent["window"] >> (word - parent["gap"]) & 1:
                reward += source.swaps[word, end] - source.swaps[word, start]
    return reward


@inline_kernel
def add_model_scores(search: Search, new: Record, is_last: bool) -> None:
    options, option = search.options, new["option"]
    score, new["state"] = _read_option(search.model, options, 0, option, new["state"], is_last)
    new["model_score"] = score
    new["score"] += search.weights[columns.LANGUAGE_MODEL] * score
    if has_second(search):
        second = _read_option(search.second_model, options, 1, option, new["second_state"], is_last)
        new["second_score"], new["second_state"] = second
        new["score"] += search.weights[columns.SECOND_MODEL] * new["second_score"]


@inline_kernel
def has_second(search: Search) -> bool:
    return len(search.options.fragments) > 1


@inline_kernel
def _read_option(
    model: Automaton, options: Options, number: int, option: int, state: int, is_last: bool
) -> tuple[float, int]:
    """A language model's score for an option's words, and its state after them."""
    first, last = options.words.offsets[option], options.words.offsets[option + 1]
    score, state = advance_fragment(model, state, options.fragments[number], first, last)
    if is_last:
        end_score, _ = advance(model, state, END)
        score += end_score
    return score, state


@inline_kernel
def state_key(search: Search, hypothesis: Record) -> int:
    key = mix(search.options.state[hypothesis["option"]], hypothesis["window"])
    states = hypothesis["second_state"] << 32 | hypothesis["state"]
    key = mix(mix(key, states), hypothesis["gap"] << 16 | hypothesis["end"])
    has_orientations = search.weights[SWAP] != 0 or search.weights[FORWARD + SWAP] != 0
    return mix(key, hypothesis["start"]) if has_orientations else key
