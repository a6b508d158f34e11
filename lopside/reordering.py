"""Train a reorderer on lines of text."""

from collections.abc import Sequence

from mtcore.align.aligner_protocol import align
from mtcore.errors import LopsideError
from mtcore.formats.links import check_links, parse_links
from mtcore.text.tokens import split_given
from reorder.reorderer import Reorderer
from reorder.scorers.scorer_protocol import Examples, Text, Training
from third_party.aligners.aligner_table import make_aligner


def train_reorderer(
    source: Sequence[str],
    target: Sequence[str] | None = None,
    *,
    links: Sequence[str] | None = None,
    scorer: str = "linear",
    aligner: str = "eflomal",
    seed: int = 1,
) -> Reorderer:
    """Learn to put source lines into the target's order.

    Give the `target` lines to align with, or lines of `links` such as "0-0 2-1".
    """
    words, training = split_given(source), Training(scorer, seed=seed)
    training.check()
    if links is not None:
        linked = parse_links([line.rstrip("\r\n") for line in links], "links")
        check_links(linked, "links", "source", words)
    elif target is not None:
        linked = align(words, split_given(target), make_aligner(aligner, seed=seed))
    else:
        raise LopsideError("There is nothing to learn the order from. Give target or links.")
    return Reorderer.train(Examples(Text(words), linked), training=training)
