"""Translate with a seq2seq model alone, as a yardstick for what the n-best lists add to it.

The beam search is the one over bags. A sentence's bag has the words of the model's drafts.
"""

import math
from collections.abc import Sequence

import numpy as np

from mtcore.formats.nbest import Hypothesis, NbestList
from mtcore.kernels.arrays import Ragged
from mtcore.kernels.threads import slices
from mtcore.progress import progress
from mtcore.text.tokens import MAX_TOKENS, Sentence, split_tokens
from rescoring.search.batched_search import search_parts
from rescoring.search.list_bags import bag_of
from rescoring.wordmodel import Drafter

_BEAM = 5
_DRAFTS = 8
_AT_ONCE = 50
_SLACK = 0.4


def translate(model: Drafter, sources: Sequence[Sentence], ratio: float) -> list[NbestList]:
    """The best translation of each length, around `ratio` times the source's."""
    lists: list[NbestList] = [[] for _ in sources]
    rows = sorted((k for k, words in enumerate(sources) if words), key=lambda k: -len(sources[k]))
    parts = slices(len(rows), _AT_ONCE)
    for batch in (rows[part] for part in progress(parts, "Translating", len(parts))):
        texts = [sources[row][:MAX_TOKENS] for row in batch]
        bags = [bag_of(drafts) or [""] for drafts in model.drafts(texts, _DRAFTS)]
        lengths = [_around(ratio * len(words)) for words in texts]
        firsts = Ragged.from_rows([np.searchsorted(bag, bag).tolist() for bag in bags]).grid(-1)
        scorers = [(model.begin(bags, texts), 1.0)]
        found = search_parts(scorers, firsts, lengths, model.traits.history, _BEAM)
        for row, words, beams in zip(batch, bags, found, strict=True):
            for scores, paths in (beam for beam in beams if beam.scores.max() > -np.inf):
                text = " ".join(words[slot] for slot in paths[scores.argmax()])
                lists[row].append(Hypothesis(row, text, split_tokens(text), {}, scores.max()))
    return lists


def _around(length: float) -> range:
    return range(max(int(length * (1 - _SLACK)) - 1, 1), math.ceil(length * (1 + _SLACK)) + 3)
