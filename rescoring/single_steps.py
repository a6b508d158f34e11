"""The steps of a `Rescorer` one at a time, from files, as the commands and the API offer them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mtcore.formats.nbest import NbestList
from mtcore.formats.weights import Weights
from rescoring.expansion.expander import Expander
from rescoring.expansion.settings import Expansion
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import ListFiles
from rescoring.lists.references import ScoringOptions
from rescoring.models.model_text import preparations_for
from rescoring.selection.reranking import tune_weights
from rescoring.selection.settings import Reranking
from rescoring.wordmodel import WordModel
from third_party.preparation import Hints


def expand(
    files: ListFiles, expander: Expander, hints: tuple[Hints, Hints], threads: int = 1
) -> Iterator[NbestList]:
    """The lists with the models' scores, and with any new hypotheses."""
    return expander.run(files.batches(preparations_for(expander.models, hints)), threads)


def tune_search(
    files: ListFiles,
    references: Sequence[Path],
    models: Sequence[WordModel],
    expansion: Expansion,
    settings: Reranking,
    options: ScoringOptions,
    source_hints: Hints,
    threads: int = 1,
) -> Weights:
    """The weights of the search over the list bag."""
    expander = Expander.of(models, expansion)
    scoring = options.read(references, files.encoding)
    batches = files.batches(preparations_for(models, (source_hints, options.hints)))
    tuned = expander.tuned(batches, scoring, settings, threads, (files.lists, references[0]))
    return tuned.search_weights or {}


def tune(
    files: ListFiles,
    references: Sequence[Path],
    settings: Reranking,
    options: ScoringOptions,
    start: Weights | None = None,
    threads: int = 1,
) -> Weights:
    """Weights for the features that the lists already have."""
    table = Table.of(files.read(), [*settings.feature, *(start or ())])
    scoring = options.read(references, files.encoding, table.texts)
    return tune_weights(table, scoring, settings, start, threads, (files.lists, references[0]))
