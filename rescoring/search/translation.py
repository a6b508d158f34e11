"""Translate with a seq2seq model alone, as a yardstick for what the n-best lists add to it.

The beam search is the one over bags. A sentence's bag has the words of the model's drafts.
"""

import math
from collections.abc import Sequence

import numpy as np

from mtcore.formats.nbest import JsonHypothesis, NbestList
from mtcore.kernels.arrays import Ragged
from mtcore.kernels.threads import slices
from mtcore.progress import progress
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.search.batched_search import search_parts
from rescoring.search.list_bags import bag_of
from rescoring.wordmodel import Translator

_BEAM, _DRAFTS, _AT_ONCE = 5, 8, 50
_SLACK = 0.4


def translate(model: Translator, sources: Sequence[Sentence], ratio: float) -> list[NbestList]:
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
                lists[row].append(JsonHypothesis({"id": row, "text": text, "score": scores.max()}))
    return lists


def _around(length: float) -> range:
    return range(max(int(length * (1 - _SLACK)) - 1, 1), math.ceil(length * (1 + _SLACK)) + 3)
