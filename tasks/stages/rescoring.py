"""Stages that rescore n-best lists."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple, cast

from mtcore.align.aligner_protocol import spread_sample
from mtcore.engine.engine_protocol import NBEST
from mtcore.errors import LopsideError
from mtcore.formats.nbest_files import read_nbest, write_nbest
from mtcore.formats.weights import read_weights, write_weights
from mtcore.io.reading import count_lines, stream_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.kernels.threads import batched, thread_map
from mtcore.progress import progress
from mtcore.protection.kept import Kept
from mtcore.text.corpus import versions
from mtcore.text.tokens import read_sentences, split_tokens, write_sentences
from rescoring.expansion.expander import Expander
from rescoring.expansion.settings import Expansion
from rescoring.lists.added_features import LENGTH, TOTAL
from rescoring.lists.feature_matrix import Table
from rescoring.lists.fitted_features import ListFeatures
from rescoring.lists.list_batches import LISTS_AT_ONCE, Batch, ListFiles
from rescoring.lists.pooling import in_pieces, pool_decoders
from rescoring.lists.references import AS_IT_IS, ScoringOptions
from rescoring.models.model_text import preparations_for
from rescoring.rescorer import RESCORER, Rescorer
from rescoring.search.translation import translate
from rescoring.selection.chooser import Chooser
from rescoring.selection.reranking import oracle
from rescoring.selection.settings import Reranking
from rescoring.selection.weight_tuning import tune_with_merit
from rescoring.stepwise_tuning import Step, steps_of, tune_steps
from rescoring.wordmodel import Drafter, WordModel
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import File, Stage, Value
from tasks.stages.metric import Metric, name_of_metric
from tasks.stages.reordering import TrainReorderer
from tasks.stages.text import LearnPreprocessing, Preprocess
from tasks.stages.word_models import OUTPUT, Model, load_models
from third_party.preparation import NO_PREPARATIONS, Hints, Preparations
from third_party.sacrebleu_scoring import Scoring

_LINES_FOR_A_BONUS = 200


class Draft(Stage):
    """A seq2seq model's `drafts`, `count` lines for each source, for all systems and runs."""

    model: Model = Value()
    source: File = Value()
    count: int = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        model = cast(Drafter, load_models((self.model,))[0])
        batches = list(batched(read_sentences(self.source.path), LISTS_AT_ONCE))
        work = progress(batches, "Drafting", len(batches))
        found = thread_map(partial(model.drafts, count=self.count), work, self.workspace.threads)
        write_sentences(folder / "drafts", (words for batch in found for words in chain(*batch)))

    def added_to(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        drafts = map(
            list, batched(map(split_tokens, stream_lines(self.folder / "drafts")), self.count)
        )
        return (b._replace(drafts=list(islice(drafts, len(b.lists)))) for b in batches)


class Lists(NamedTuple):
    """A file of n-best lists, and that of any source sentences."""

    nbest: File
    source: File | None
    hints: tuple[Hints, Hints] | None = None
    """About a user's own text. With None, it is an engine's, which the models read as it is."""
    drafts: Draft | None = None

    def read(self, models: Sequence[WordModel] = ()) -> Iterator[Batch]:
        if not self.nbest.path.exists():
            problem = "The engine wrote no n-best lists, so there is nothing to rescore"
            raise LopsideError(f"{problem}. Make it write some, or name other systems.")
        source = self.source.path if self.source else None
        batches = ListFiles(self.nbest.path, source).batches(self.preparations(models))
        if self.source and isinstance(text := self.source.stage, Preprocess):
            batches = _with_kept(batches, text.kept(self.source.name))
        return self.drafts.added_to(batches) if self.drafts else batches

    def preparations(self, models: Sequence[WordModel]) -> Preparations:
        return preparations_for(models, self.hints) if self.hints else NO_PREPARATIONS


def _with_kept(batches: Iterator[Batch], kept: Iterable[Kept] | None) -> Iterator[Batch]:
    rest = iter(kept or ())
    return (batch._replace(kept=list(islice(rest, len(batch.lists)))) for batch in batches)


class References(NamedTuple):
    """Files of references, and how to score against them."""

    files: tuple[File, ...]
    options: ScoringOptions = AS_IT_IS

    @property
    def first(self) -> Path:
        return self.files[0].path

    def read(self) -> Scoring:
        return self.options.read([path for file in self.files for path in versions(file.path)])


class Ordering(NamedTuple):
    """The reorderer, and the split of its corpus that some lists translate."""

    reorderer: TrainReorderer
    split: str

    def with_matrices(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        matrices = self.reorderer.load().matrices(self.reorderer.source(self.split))
        firsts = (pieces[0] for pieces in matrices)
        return (b._replace(matrices=list(islice(firsts, len(b.lists)))) for b in batches)


class PoolLists(Stage):
    """Several decoders' `NBEST` lists as one list for each sentence, in the first's pieces."""

    decoded: tuple[Stage, ...] = Value()
    texts: tuple[LearnPreprocessing, ...] = Value(description="what each decoder writes")
    size: int = Value(description="most hypotheses of each")

    def build(self, folder: Path) -> None:
        files = (Lists(stage / NBEST, None).read() for stage in self.decoded)
        lists = (chain.from_iterable(batch.lists for batch in batches) for batches in files)
        targets = [text.of("target") for text in self.texts]
        recut = (partial(in_pieces, own=own, wanted=targets[0]) for own in targets)
        rows = zip_longest(*map(map, recut, lists), fillvalue=[])
        write_nbest(folder / NBEST, (pool_decoders(row, self.size) for row in rows))


class TuneSearch(Stage):
    """The `weights` of the search over the list bag."""

    dev: Lists = Value()
    references: References = Value()
    models: tuple[Model, ...] = Value()
    expansion: Expansion = Value()
    tuning: Reranking = Value()
    metric: Metric = Value()

    version = 7
    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        expander = Expander(load_models(self.models), self.expansion)
        dev = self.dev.read(expander.models)
        files = self.dev.nbest.path, self.references.first
        tuning = replace(self.tuning, metric=name_of_metric(self.metric))
        tuned = expander.tuned(dev, self.references.read(), tuning, self.workspace.threads, files)
        write_weights(folder / "weights", tuned.search_weights or {})


class Expand(Sharded):
    """The lists with the models' scores, and with any new hypotheses."""

    lists: Lists = Value()
    models: tuple[Model, ...] = Value()
    expansion: Expansion | None = Value()
    search: TuneSearch | None = Value(default=None)
    ordering: Ordering | None = Value(default=None)

    uses_threads = uses_gpu = True

    def expander(self) -> Expander:
        weights = read_weights(self.search.folder / "weights") if self.search else None
        return Expander(load_models(self.models), self.expansion, weights)

    def build_share(self, folder: Path, share: Share) -> None:
        expander = self.expander()
        batches = self.lists.read(expander.models)
        if self.ordering:
            batches = self.ordering.with_matrices(batches)
        if share.shards > 1:
            part = share.of(sum(1 for _ in self.lists._replace(hints=None).read()))
            batches = progress(islice(batches, part.start, part.stop), "Rescoring", len(part))
        elif self.lists.source:
            count = math.ceil(count_lines(self.lists.source.path) / LISTS_AT_ONCE)
            batches = progress(batches, "Rescoring", count)
        write_nbest(folder / NBEST, expander.run(batches, self.workspace.threads))


class Choose(Stage):
    """The chooser of each step k of rescoring: its `weights.k`, and its test `output.k`.

    `chosen.json` says which steps helped on dev.
    """

    dev: Expand = Value()
    test: Expand = Value()
    references: References = Value()
    kinds: tuple[str, ...] = Value()
    reranking: Reranking = Value()
    metric: Metric = Value()

    uses_threads = True

    @property
    def steps(self) -> list[Step]:
        with_lop = self.dev.ordering is not None
        return steps_of(self.kinds, self.dev.expansion, self.reranking.mbr, with_lop)

    def final(self, name: str) -> File:
        """The last step's `weights` or `OUTPUT`."""
        return self / f"{name}.{len(self.steps) - 1}"

    @property
    def left_out(self) -> list[str]:
        """The features of the steps after the last one that helped."""
        return self.read_json("left_out.json")

    def chooser(self) -> Chooser:
        return Chooser(read_weights(self.final("weights").path), self.left_out)

    def build(self, folder: Path) -> None:
        settings = replace(self.reranking, metric=name_of_metric(self.metric))
        dev = Table.of(read_nbest(self.dev.folder / NBEST), settings.feature)
        test = Table.of(read_nbest(self.test.folder / NBEST), settings.feature)
        files = self.dev.lists.nbest.path, self.references.first
        scoring = self.references.read()
        outcomes = list(
            tune_steps(dev, scoring, self.steps, settings, self.workspace.threads, files)
        )
        for step, (_, chooser) in enumerate(outcomes):
            write_weights(folder / f"weights.{step}", chooser.weights)
            write_lines(folder / f"{OUTPUT}.{step}", chooser.choose_in(test))
        write_json(folder / "chosen.json", [outcome.is_chosen for outcome in outcomes])
        write_json(folder / "left_out.json", outcomes[-1].chooser.left_out)


class SaveRescorer(Stage):
    """The `RESCORER` that a run of rescoring has fitted, as one file."""

    choice: Choose = Value()

    def build(self, folder: Path) -> None:
        expander = self.choice.dev.expander()
        dev = self.choice.dev.lists
        features = ListFeatures.of(read_nbest(dev.nbest.path))
        preparations = dev.preparations(expander.models)
        Rescorer(expander, self.choice.chooser(), preparations, features).save(folder / RESCORER)


class ChooseAgain(Stage):
    """The `OUTPUT` of the last step from other lists: dev's, or a retrained system's."""

    choice: Choose = Value()
    test: Expand = Value()

    def build(self, folder: Path) -> None:
        lists = read_nbest(self.test.folder / NBEST)
        write_lines(folder / OUTPUT, self.choice.chooser().choose(lists))


class Oracle(Stage):
    """The `OUTPUT` that the test references choose: a bound on rescoring, and never a system."""

    rescored: Expand = Value()
    references: References = Value()
    metric: Metric = Value()

    def build(self, folder: Path) -> None:
        table = Table.of(read_nbest(self.rescored.folder / NBEST))
        files = self.rescored.lists.nbest.path, self.references.first
        metric = name_of_metric(self.metric)
        chosen = oracle(table.candidates(self.references.read(), metric, files))
        write_lines(folder / OUTPUT, (table.texts[row] for row in chosen))


class TranslateAlone(Stage):
    """The test `OUTPUT` of a seq2seq model with no lists. Its word bonus is tuned on dev."""

    model: File = Value()
    dev_source: File = Value()
    dev_reference: File = Value()
    test_source: File = Value()
    metric: Metric = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        model = cast(Drafter, load_models((self.model,))[0])
        files = self.dev_reference, self.dev_source, self.test_source
        reference, *sources = (read_sentences(file.path) for file in files)
        ratio = sum(map(len, reference)) / max(sum(map(len, sources[0])), 1)
        rows = spread_sample(len(reference), _LINES_FOR_A_BONUS).tolist()
        sources[0] = [sources[0][row] for row in rows]
        dev, test = (Table.of(translate(model, side, ratio)) for side in sources)
        scoring = References((self.dev_reference,)).read().take(rows)
        candidates = dev.candidates(scoring, name_of_metric(self.metric))
        tuning = Reranking(optimiser="mert", samples=0, restarts=0, feature=(LENGTH,))
        _, weights = tune_with_merit(dev, candidates, tuning, {TOTAL: (1.0,)}, 1)
        write_lines(folder / OUTPUT, (test.texts[row] for row in test.choose(weights)))
