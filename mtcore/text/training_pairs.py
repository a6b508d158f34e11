"""Changes to the training pairs alone: dev's spelling, and the entries of a dictionary."""

from collections.abc import Sequence
from itertools import product

from mtcore.text.corpus import Pair
from mtcore.text.respelling import Respelling, Rule, foreign_words

_NO_TAG = "_"


def respelt(
    pairs: Sequence[Pair], dev: Sequence[Pair]
) -> tuple[list[Pair], dict[str, Sequence[Rule]]]:
    """The pairs in dev's spelling, and each side's rules. Linked or tagged words stay."""
    if not pairs or pairs[0].links is not None or pairs[0].tags is not None:
        return list(pairs), {}
    sources, dev_sources = ([pair.source for pair in part] for part in (pairs, dev))
    targets, dev_targets = ([pair.targets[0] for pair in part] for part in (pairs, dev))
    source = Respelling.learn(sources, dev_sources, foreign_words(targets + dev_targets))
    target = Respelling.learn(targets, dev_targets, foreign_words(sources + dev_sources))
    changed = [
        pair._replace(source=source.apply(pair.source), targets=[*map(target.apply, pair.targets)])
        for pair in pairs
    ]
    return changed, {"source": source.rules, "target": target.rules}


def as_training_pair(entry: Pair, like: Pair) -> Pair:
    """A dictionary's entry, with as many references as the other pair, and any links and tags."""
    links = product(range(len(entry.source)), range(len(entry.targets[0])))
    return Pair(
        entry.source,
        [entry.targets[0]] * len(like.targets),
        [entry.references[0]] * len(like.references),
        None if like.links is None else " ".join(f"{f}-{e}" for f, e in links),
        None if like.tags is None else [_NO_TAG] * len(entry.source),
    )
