"""Stages that score and compare systems on the test set. Nothing that they make reaches a model."""

from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.align.aligner_protocol import Aligner, align
from mtcore.engine.decoder.decoder_models import open_table
from mtcore.errors import log
from mtcore.formats.links import parse_links, write_links
from mtcore.io.locations import Location, SplitFiles
from mtcore.io.reading import count_lines, read_lines, stream_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.metrics.corpus_scores import BLEU, CHRF, METRICS, merit, metric_scores
from mtcore.metrics.significance import permutation_test, welch_test
from mtcore.text.corpus import versions
from mtcore.text.tokens import Sentence, read_sentences, split_lines, unescape
from reorder.link_quality import link_quality, parse_gold
from reorder.permutations import identity
from reorder.quality import order_quality
from rescoring.compare_systems import compare
from rescoring.lists.references import references_for, without_pieces
from tasks.framework.stage import File, Stage, Value
from tasks.stages.corpus import LINES, SIDES, Prepare
from tasks.stages.metric import Metric, name_of_metric
from tasks.stages.reordering import TrainReorderer
from tasks.stages.rescoring import References
from tasks.stages.text import LearnPreprocessing
from tasks.stages.translation import DecoderSystem, Tune
from third_party.corpus_split import Split
from third_party.finishing import Finisher
from third_party.preparation import Hints
from third_party.sacrebleu_scoring import Scoring, ScoringRules, Statistics

TRANSLATION = "translation"
_STATISTICS = "statistics.npz"
_PAIRS_TO_ALIGN_WITH = 50_000


class Scored(Stage):
    """One run's `TRANSLATION`, as it was scored, with its statistics and their signatures."""

    def statistics(self) -> Statistics:
        return dict(np.load(self.folder / _STATISTICS))

    @property
    def is_untuned(self) -> bool:
        """Whether it rests on a decoder for which tuning found nothing better than its start."""
        return any(isinstance(stage, Tune) and not stage.is_tuned for stage in self.ancestry)

    def _write(
        self, folder: Path, lines: list[str], scoring: Scoring, metrics: tuple[str, ...]
    ) -> None:
        write_lines(folder / TRANSLATION, lines)
        statistics = scoring.statistics(lines, metrics)
        np.savez(folder / _STATISTICS, **statistics)  # type: ignore[arg-type]
        signatures = scoring.signatures()
        write_json(folder / "signatures.json", {name: signatures[name] for name in metrics})


class Score(Scored):
    """Scores an engine's output once it is written out, as by an export of any `decoder`."""

    output_file: File = Value()
    preprocessing: LearnPreprocessing = Value()
    tokenizer: str | None = Value()
    decoder: DecoderSystem | None = Value(default=None)

    def build(self, folder: Path) -> None:
        text = self.preprocessing
        lines = (
            self._finished(self.decoder) if self.decoder else _translation(self.output_file, text)
        )
        self._write(folder, lines, _scoring(text, "test", self.tokenizer), METRICS)

    def _finished(self, decoder: DecoderSystem) -> list[str]:
        corpus = self.preprocessing.corpus
        rules = corpus.rules(bool(decoder.parts.tables.source.with_dev))
        source, target = map(self.preprocessing.of, SIDES)
        finisher = Finisher(source, target, rules, lambda: open_table(decoder.read()))
        outputs = read_sentences(self.output_file.path)
        return [line.text for line in finisher.finish(corpus.passages(), outputs)]


class DevOutput(NamedTuple):
    name: str
    file: File
    preprocessing: LearnPreprocessing


class ScoreOnDev(Stage):
    """`dev.json`: each output's `bleu` and `chrf`, scored as on the test set, and the `best`."""

    outputs: tuple[DevOutput, ...] = Value()
    tokenizer: str | None = Value()
    metric: Metric = Value()

    def build(self, folder: Path) -> None:
        scoring = _scoring(self.outputs[0].preprocessing, "dev", self.tokenizer)
        metric = name_of_metric(self.metric)
        scores: dict[str, dict[str, float]] = {"bleu": {}, "chrf": {}}
        merits = {}
        for name, file, preprocessing in self.outputs:
            statistics = scoring.statistics(_translation(file, preprocessing), list(scores))
            totals = {key: rows.sum(axis=0, keepdims=True) for key, rows in statistics.items()}
            for key, row in totals.items():
                scores[key][name] = metric_scores(METRICS.index(key), row).item()
            merits[name] = merit(METRICS.index(metric), totals[metric][0])
        best = max(merits, key=merits.__getitem__)
        write_json(folder / "dev.json", scores | {"metric": metric, "best": best})

    @property
    def best(self) -> str:
        return self.read_json("dev.json")["best"]


class ShowBaseline(Stage):
    """Tells the user the baseline's score, while the other systems are still being built."""

    run_of_baseline: Score = Value()

    priority = 1

    def build(self, folder: Path) -> None:
        statistics = self.run_of_baseline.statistics()
        scores = (
            metric_scores(metric, statistics[METRICS[metric]].sum(axis=0, keepdims=True)).item()
            for metric in (BLEU, CHRF)
        )
        message = "The baseline scores %.2f BLEU and %.2f chrF on the test set"
        log.info(message, *scores, extra={"is_lasting": True})


def _translation(output: File, preprocessing: LearnPreprocessing) -> list[str]:
    target = preprocessing.of("target")
    return [target.write(target.decode(tokens)) for tokens in read_sentences(output.path)]


def _scoring(preprocessing: LearnPreprocessing, split: str, tokenizer: str | None) -> Scoring:
    target = preprocessing.corpus.of("target")
    paths = versions(preprocessing.corpus.folder / f"{split}.reference")
    references = [list(map(target.as_scored, read_lines(path))) for path in paths]
    lowercase = preprocessing.casing == "lower"
    rules = ScoringRules.for_text(references[0], lowercase, tokenizer, target.language)
    return Scoring(references, rules)


class ScoreText(Scored):
    """Scores an output as it is, but for escapes and subword marks."""

    output_file: File = Value()
    references: References = Value()
    metrics: tuple[str, ...] = Value(default=METRICS)

    def build(self, folder: Path) -> None:
        lines = [unescape(without_pieces(line)) for line in read_lines(self.output_file.path)]
        files = self.output_file.path, self.references.first
        scoring = references_for(len(lines), self.references.read(), files)
        self._write(folder, lines, scoring, self.metrics)


class Compare(Stage):
    """`systems.json`: each named system's runs against those of the first."""

    systems: tuple[tuple[str, tuple[Scored, ...]], ...] = Value()
    trials: int = Value()
    stepwise: bool = Value(default=False, description="also test each against the one before")

    version = 2

    def build(self, folder: Path) -> None:
        systems = [(name, [run.statistics() for run in runs]) for name, runs in self.systems]
        untuned = [k for k, (_, runs) in enumerate(self.systems) if any(r.is_untuned for r in runs)]
        rows = compare(systems, self.trials, untuned=untuned)
        if self.stepwise:
            for key in systems[0][1][0]:
                tables = pairwise(np.stack([run[key] for run in runs]) for _, runs in systems)
                for (previous, row), pair in zip(
                    pairwise(r[key] for r in rows), tables, strict=True
                ):
                    row["p_of_step"] = permutation_test(METRICS.index(key), *pair, self.trials)
                    row["p_runs_of_step"] = welch_test(previous["runs"], row["runs"])
        for row, (_, runs) in zip(rows, self.systems, strict=True):
            row["translations"] = [(run / TRANSLATION).in_work_dir for run in runs]
            row["statistics"] = [(run / _STATISTICS).in_work_dir for run in runs]
        write_json(folder / "systems.json", rows)


class AlignTest(Stage):
    """`test.links`, for the report to draw and to measure the reordering by.

    With no model to start from, the aligner learns from the test set and some training text.
    """

    corpus: Prepare = Value()
    aligner: Aligner = Value()
    trained: File | None = Value(default=None)
    pretrained: Location | None = Value(default=None)

    uses_threads = True

    def build(self, folder: Path) -> None:
        model = self.aligner.load(self.trained.path) if self.trained else None
        source, target = map(self._text, SIDES)
        rows = np.arange(count_lines(self.corpus.folder / f"{LINES}.source"))
        links = align(source, target, self.aligner, self.workspace.threads, folder, model)
        write_links(folder / "test.links", links.take(rows))

    def _text(self, side: str) -> list[Sentence]:
        train = stream_lines(self.corpus.folder / f"train.{side}")
        test = read_lines(self.corpus.folder / f"{LINES}.{side}")
        count = 0 if self.trained or self.pretrained else _PAIRS_TO_ALIGN_WITH
        return split_lines(chain(test, islice(train, count)))


class MeasureByGold(Stage):
    """`gold.json`: the reorderer's quality by people's links, and any trained aligner's."""

    files: SplitFiles = Value()
    encoding: str = Value()
    reorderer: TrainReorderer = Value()
    aligner: Aligner = Value()
    trained: File | None = Value()

    uses_threads = True

    def build(self, folder: Path) -> None:
        preparations = [self.reorderer.corpus.of(side) for side in SIDES]
        hints = [Hints(preparation.language) for preparation in preparations]
        pairs = Split.read(self.files, hints, self.encoding).pairs(*preparations)
        source, targets, _, lines, tags, _ = map(list, zip(*pairs, strict=True))
        target = [first for first, *_ in targets]
        name = self.files.links and self.files.links.address
        sure = parse_links(lines, name)
        gold = parse_gold(lines, name)
        orders = self.reorderer.load().orders(source, tags if self.files.tags else None)
        figures = {
            "gold": order_quality(orders, sure)._asdict(),
            "gold, unchanged": order_quality(identity(orders.lengths), sure)._asdict(),
        }
        if self.trained:
            model = self.aligner.load(self.trained.path)
            links = align(source, target, self.aligner, self.workspace.threads, folder, model)
            figures["gold links"] = link_quality(links, gold)._asdict()
        write_json(folder / "gold.json", figures)
