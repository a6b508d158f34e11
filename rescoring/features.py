"""Add model scores, and new orders of the best hypotheses, to n-best lists."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from mtcore.nbest import Hypothesis
from mtcore.text import MAX_TOKENS
from rescoring.beam import order_bags
from rescoring.settings import Expansion
from rescoring.wordmodel import WordModel

MOVED = "Moved0"
"""Whether a hypothesis is a re-permutation, how far its words moved, and the LM score it gained."""

MOVED_START = (-1.0, 0.0, 0.0)
"""Weights to tune from. With no penalty, a re-permutation would tie with its parent, any weight on
a model would break all those ties at once, and tuning could not leave zero."""

_LISTS_AT_ONCE = 200

NbestList = list[Hypothesis]


def add_score(lists: Iterable[NbestList], name: str, model: WordModel) -> Iterator[NbestList]:
    for batch in _batches(lists):
        scores = iter(model.score([one.tokens for hypotheses in batch for one in hypotheses]))
        for hypotheses in batch:
            yield [one.with_features({name: [next(scores)]}) for one in hypotheses]


def expand(
    lists: Iterable[NbestList],
    language_model: WordModel,
    others: Sequence[WordModel],
    how: Expansion,
) -> Iterator[NbestList]:
    """Append re-permutations. Each keeps its parent's features and total, beside `MOVED`."""
    models = [(model, 1.0) for model in (language_model, *others)]
    for batch in _batches(lists):
        parents = [
            (k, one)
            for k, hypotheses in enumerate(batch)
            for one in hypotheses[: how.top]
            if len(one.tokens) <= MAX_TOKENS
        ]
        bags = [one.tokens for _, one in parents]
        grown = [
            [one.with_features({MOVED: [0, 0, 0]}) for one in hypotheses] for hypotheses in batch
        ]
        seen = [{tuple(one.tokens) for one in hypotheses} for hypotheses in batch]
        found = order_bags(bags, models, how.beam, how.max_shift)
        for (k, parent), bag, orderings in zip(parents, bags, found, strict=True):
            texts = [[bag[slot] for slot in slots] for _, slots in orderings]
            before, *after = language_model.score([bag, *texts])
            for (_, slots), text, score in zip(orderings, texts, after, strict=True):
                if tuple(text) not in seen[k]:
                    seen[k].add(tuple(text))
                    distance = sum(abs(slot - place) for place, slot in enumerate(slots))
                    child = parent.with_tokens(text)
                    grown[k].append(child.with_features({MOVED: [1, distance, score - before]}))
        yield from grown


def _batches(lists: Iterable[NbestList]) -> Iterator[list[NbestList]]:
    remaining = iter(lists)
    while batch := list(islice(remaining, _LISTS_AT_ONCE)):
        yield batch
