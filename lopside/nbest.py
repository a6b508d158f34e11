"""Rescore files of n-best lists."""

from collections.abc import Sequence
from pathlib import Path

from mtcore.formats.nbest import read_nbest, write_nbest
from mtcore.formats.weights import Weights
from rescoring.nbest import reranking as choosing
from rescoring.nbest import score_and_expand as features
from rescoring.nbest.feature_table import Table, read_references
from rescoring.nbest.weight_tuning import tune_weights
from rescoring.settings import Expansion, Reranking
from rescoring.wordmodel import WordModel


def rescore(
    lists: str | Path,
    output: str | Path,
    models: Sequence[WordModel],
    *,
    source: str | Path | None = None,
    expand: bool = False,
) -> None:
    """Write the lists with a feature for each model, and with `expand` also with new orders."""
    batches = features.read_batches(Path(lists), Path(source) if source else None)
    write_nbest(Path(output), features.rescore(batches, models, Expansion() if expand else None))


def tune(
    lists: str | Path, *references: str | Path, metric: str = "bleu", seed: int = 1
) -> Weights:
    """Weights by feature name, for the best bleu, chrf or ter against the reference files."""
    how, paths = Reranking(metric, seed=seed), list(map(Path, references))
    scoring, table = read_references(paths), Table.of(read_nbest(Path(lists)))
    return tune_weights(table, table.candidates(scoring, metric, (Path(lists), paths[0])), how)


def rerank(lists: str | Path, weights: Weights | None = None) -> list[str]:
    """The best line of each list. With no weights, that is the decoder's."""
    return list(map(choosing.first_text, choosing.rerank(read_nbest(Path(lists)), weights)))
