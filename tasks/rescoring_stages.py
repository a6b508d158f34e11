"""Stages that rescore n-best lists."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

from mtcore.engine.engine_protocol import NBEST
from mtcore.errors import LopsideError
from mtcore.formats.nbest_files import read_nbest, write_nbest
from mtcore.formats.weights import read_weights, write_weights
from mtcore.io.reading import count_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.progress import progress
from mtcore.text.corpus import versions
from mtcore.text.tokens import read_sentences
from rescoring.models.model_text import preparations_for
from rescoring.nbest.ablation import Step, steps_of, tune_steps
from rescoring.nbest.added_features import LENGTH, TOTAL
from rescoring.nbest.bayes_risk import best_texts
from rescoring.nbest.feature_matrix import Table
from rescoring.nbest.list_batches import LISTS_AT_ONCE, Batch, read_list_batches
from rescoring.nbest.nbest_settings import Expansion, Reranking
from rescoring.nbest.references import AS_IT_IS, ScoringOptions
from rescoring.nbest.reranking import oracle
from rescoring.nbest.score_and_expand import expansion_guides, rescore
from rescoring.nbest.search_tuning import tune_search
from rescoring.nbest.weight_tuning import tune_with_merit
from rescoring.search.translation import translate
from rescoring.wordmodel import Translator, WordModel
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import File, Stage, Value
from tasks.word_model_stages import OUTPUT, Model, load_models
from third_party.preparation import NO_PREPARATIONS, Hints
from third_party.sacrebleu_scoring import Scoring


class Lists(NamedTuple):
    nbest: File
    source: File | None
    hints: tuple[Hints, Hints] | None = None
    """About a user's own text. With None, it is an engine's, which the models read as it is."""

    def read(self, models: Sequence[WordModel] = ()) -> Iterator[Batch]:
        if not self.nbest.path.exists():
            problem = "The engine wrote no n-best lists, so there is nothing to rescore"
            raise LopsideError(f"{problem}. Make it write some, or name other systems.")
        source = self.source.path if self.source else None
        preparations = preparations_for(models, self.hints) if self.hints else NO_PREPARATIONS
        return read_list_batches(self.nbest.path, source, preparations=preparations)


class References(NamedTuple):
    files: tuple[File, ...]
    options: ScoringOptions = AS_IT_IS

    @property
    def first(self) -> Path:
        return self.files[0].path

    def read(self) -> Scoring:
        return self.options.read([path for file in self.files for path in versions(file.path)])


class TuneSearch(Stage):
    """The `weights` of the search over the list bag."""

    dev: Lists = Value()
    references: References = Value()
    models: tuple[Model, ...] = Value()
    beam: int = Value()
    tuning: Reranking = Value()
    drafts: int = Value(default=0)

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        models = load_models(self.models)
        given = self.dev.read(models), models, self.references.read()
        files = self.dev.nbest.path, self.references.first
        threads = self.workspace.threads
        weights = tune_search(*given, self.beam, self.tuning, threads, files, self.drafts)
        write_weights(folder / "weights", weights)


class Rescore(Sharded):
    """The lists with the models' scores. Some kinds of model also guide any expansion."""

    lists: Lists = Value()
    models: tuple[Model, ...] = Value()
    expansion: Expansion | None = Value()
    search: TuneSearch | None = Value(default=None)

    uses_threads = uses_gpu = True

    def build_share(self, folder: Path, share: Share) -> None:
        models = load_models(self.models)
        batches = self.lists.read(models)
        if share.shards > 1:
            part = share.of(sum(1 for _ in self.lists._replace(hints=None).read()))
            batches = progress(islice(batches, part.start, part.stop), "Rescoring", len(part))
        elif self.lists.source:
            count = math.ceil(count_lines(self.lists.source.path) / LISTS_AT_ONCE)
            batches = progress(batches, "Rescoring", count)
        guides = expansion_guides(models)
        weights = read_weights(self.search.folder / "weights") if self.search else None
        lists = rescore(batches, models, self.expansion, guides, self.workspace.threads, weights)
        write_nbest(folder / NBEST, lists)


class Rerank(Stage):
    """For each step k of the ablation, `weights.k` tuned on dev, and the test `output.k`.

    `chosen.json` says which steps helped on dev.
    """

    dev: Rescore = Value()
    test: Rescore = Value()
    references: References = Value()
    kinds: tuple[str, ...] = Value()
    reranking: Reranking = Value()

    uses_threads = True

    @property
    def steps(self) -> list[Step]:
        return steps_of(self.kinds, self.dev.expansion, self.reranking.mbr)

    def final(self, name: str) -> File:
        """The last step's `weights` or `OUTPUT`."""
        return self / f"{name}.{len(self.steps) - 1}"

    @property
    def left_out(self) -> list[str]:
        """The features of the steps after the last one that helped."""
        chosen = self.read_json("chosen.json")
        done = len(chosen) - chosen[::-1].index(True)
        return [name for step in self.steps[done:] for name in step.features]

    def build(self, folder: Path) -> None:
        dev, test = (Table.of(read_nbest(side.folder / NBEST)) for side in (self.dev, self.test))
        scoring, settings, threads = self.references.read(), self.reranking, self.workspace.threads
        files = self.dev.lists.nbest.path, self.references.first
        candidates = dev.candidates(scoring, settings.metric, files)
        outcomes = list(tune_steps(dev, candidates, scoring.rules, self.steps, settings, threads))
        for step, (_, left_out, weights) in enumerate(outcomes):
            write_weights(folder / f"weights.{step}", weights)
            chosen = best_texts(
                test.without(left_out), read_weights(folder / f"weights.{step}"), scoring.rules
            )
            write_lines(folder / f"{OUTPUT}.{step}", chosen)
        write_json(folder / "chosen.json", [bool(outcome.is_chosen) for outcome in outcomes])


class RerankDev(Stage):
    """The dev `OUTPUT` of the last step."""

    reranker: Rerank = Value()

    def build(self, folder: Path) -> None:
        run = self.reranker
        table = Table.of(read_nbest(run.dev.folder / NBEST)).without(run.left_out)
        weights = read_weights(run.final("weights").path)
        write_lines(folder / OUTPUT, best_texts(table, weights, run.references.read().rules))


class Oracle(Stage):
    """The `OUTPUT` that the test references choose: a bound on rescoring, and never a system."""

    rescored: Rescore = Value()
    references: References = Value()

    def build(self, folder: Path) -> None:
        table = Table.of(read_nbest(self.rescored.folder / NBEST))
        files = self.rescored.lists.nbest.path, self.references.first
        chosen = oracle(table.candidates(self.references.read(), "bleu", files))
        write_lines(folder / OUTPUT, (table.texts[row] for row in chosen))


class TranslateAlone(Stage):
    """The test `OUTPUT` of a seq2seq model with no lists. Its word bonus is tuned on dev."""

    model: File = Value()
    dev_source: File = Value()
    dev_reference: File = Value()
    test_source: File = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        model = cast(Translator, load_models((self.model,))[0])
        files = self.dev_reference, self.dev_source, self.test_source
        reference, *sources = (read_sentences(file.path) for file in files)
        ratio = sum(map(len, reference)) / max(sum(map(len, sources[0])), 1)
        dev, test = (Table.of(translate(model, side, ratio)) for side in sources)
        candidates = dev.candidates(References((self.dev_reference,)).read(), "bleu")
        tuning = Reranking(optimiser="mert", samples=0, restarts=0, feature=(LENGTH,))
        _, weights = tune_with_merit(dev, candidates, tuning, {TOTAL: (1.0,)}, 1)
        write_lines(folder / OUTPUT, (test.texts[row] for row in test.choose(weights)))
