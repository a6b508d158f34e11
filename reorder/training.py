"""Train a reorderer on a corpus as the user gave it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mtcore.align.aligner_protocol import Aligner, align, spread_sample
from mtcore.settings import Settings, refuse_idle
from reorder.examples import Examples, Text, linked_examples
from reorder.reorderer import Reorderer
from reorder.scorers.scorer_protocol import ScorerTrainer
from third_party.aligners.aligner_table import ALIGNERS
from third_party.corpus_split import Split
from third_party.learn_preparation import prepare


class Labelling(NamedTuple):
    """How to get links for a corpus that has none."""

    aligner: Aligner
    pairs: int = 0
    """How many pairs to align; 0 for all."""
    threads: int = 1
    checkpoint: Path | None = None


def chosen_aligner(settings: Mapping[str, Any], has_links: bool) -> Aligner | None:
    """The aligner that the settings name.

    None for a corpus with links of its own, on which an aligner's settings have no effect.
    """
    if not has_links:
        return ALIGNERS.chosen(settings)
    refuse_idle(settings, ALIGNERS.options(), {"a corpus with links": Settings()})
    return None


def train_on_split(
    train: Split,
    dev: Split | None,
    trainer: ScorerTrainer,
    labelling: Labelling | None,
    checkpoint: Path | None = None,
) -> Reorderer:
    """A reorderer that has learned from a corpus.

    With no `labelling`, `train` has links of its own. Any `dev` always has.
    """
    preparation, source = prepare(train.source)
    held = linked_examples(dev, dev.source.words(preparation)) if dev else None
    text = Text(source, train.checked_tags(source))
    target = prepare(train.targets[0]).sentences if train.targets else None
    if labelling and target is not None:
        aligner, pairs, threads, state = labelling
        rows = spread_sample(len(source), pairs)
        links = align(source, target, aligner, threads, checkpoint=state, sample=rows)
    else:
        links = train.checked_links(source, target)
    return Reorderer.train(Examples(text, links), held, trainer, checkpoint, preparation)
