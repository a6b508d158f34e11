"""`RescoreNbest`: rescore n-best lists that the user already has, and test the gain."""

from functools import partial
from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, log, match_lengths
from mtcore.formats.bitext import is_plain
from mtcore.formats.corpora.columns import Side
from mtcore.io.locations import Location
from mtcore.io.reading import read_lines, regular_file
from mtcore.text.languages import language_of_file
from pipeline.experiments import shared_options as shared
from pipeline.experiments.experiment import Experiment
from pipeline.experiments.model_plan import (
    PlannedModel,
    refuse_idle_model_options,
    rescoring_models,
    text_for,
    word_model,
)
from pipeline.experiments.rescoring_plan import ablation, all_seeds, rescoring_run
from pipeline.experiments.rescoring_results import ablation_rows, dropped_sentences, learning_curves
from pipeline.report.page import Report
from pipeline.report.rescoring_report import make_report
from rescoring.lists.references import ScoringOptions
from rescoring.models.model_files import trainer_in
from rescoring.models.model_table import PRETRAINED, trainer_of
from rescoring.models.ngram import NGRAM
from rescoring.models.pretrained.hub_name import is_pretrained
from rescoring.rescorer import RESCORER
from tasks.framework.luigi_options import auto_option, decided, names_in, option, with_options
from tasks.framework.stage import File, Stage
from tasks.stages.evaluation import ScoreText
from tasks.stages.imports import ImportLines, ImportLists, ImportModel, ImportTrainingText
from tasks.stages.monolingual import ImportMonolingual
from tasks.stages.rescoring import Lists, References, SaveRescorer
from tasks.stages.word_models import OUTPUT, pretrained_model
from third_party.preparation import Hints
from third_party.sacrebleu_scoring import ScoringRules


@with_options(
    shared.RUNNING, shared.RESCORING_RUNS, shared.EXPANSION, shared.RERANKING, shared.WORD_MODEL
)
class RescoreNbest(Experiment):
    """Does rescoring improve these n-best lists, and which step of it does?"""

    dev_nbest = option("", "the lists to tune on; separate those of several decoder runs by commas")
    test_nbest = option("", "the lists to choose from, likewise")
    dev_reference = option("", "references, separated by commas")
    test_reference = option("", "as dev_reference; with none, nothing is scored")
    train_text = option("", "target-language text to train the models on")
    train_source = option("", "its source sentences; without them, there is no seq2seq")
    dev_source = option("", "the source sentences of the dev lists")
    test_source = option("", "the source sentences of the test lists")
    models = option("", "models that you already have, separated by commas")
    lowercase = option(False, "ignore letter case in scores")
    bleu_tokenizer = option("", "sacrebleu's tokeniser for BLEU; by default as the references need")
    tokenize = auto_option("the text is raw, and is to be tokenised for the models")
    source_lang = option("", "language of the source, unless its files show it")
    target_lang = option("", "language of the lists, unless the references show it")
    lone_score = option(
        "", "what the third of three fields is, if not inferred", choices=("cost", "score")
    )

    def final_stages(self) -> list[Stage]:
        self._check_files()
        models = self._models()
        tuning = self._references(self.dev_reference)
        self._runs = [
            rescoring_run(self.options, dev, test, tuning, models, seed)
            for dev, test in zip(self._lists("dev"), self._lists("test"), strict=True)
            for seed in all_seeds(self.options)
        ]
        refuse_idle_model_options(self.options, self._runs)
        self._saved = SaveRescorer(self.workspace, self._runs[0])
        self._ablation = None
        if names_in(self.test_reference):
            references = self._references(self.test_reference)
            score = partial(ScoreText, self.workspace, references=references)
            self._ablation = ablation(self._runs, references, score, self.trials)
        return [self._saved, *([self._ablation] if self._ablation else self._runs)]

    def results(self) -> dict[str, Any]:
        scored = self._ablation.systems[0][1][0] if self._ablation else None
        choices = zip(*(run.read_json("chosen.json") for run in self._runs), strict=True)
        names = (step.name for step in self._runs[0].steps)
        return {
            "ablation": ablation_rows(self._ablation) if self._ablation else None,
            "chosen_on_dev": dict(list(zip(names, choices, strict=True))[1:]),
            "outputs": [run.final(OUTPUT).in_work_dir for run in self._runs],
            "rescorer": (self._saved / RESCORER).in_work_dir,
            "signatures": scored.read_json("signatures.json") if scored else None,
            "perplexities": learning_curves(self.stages),
            "dropped_from_training": dropped_sentences(self.stages),
        }

    def report(self, results: dict[str, Any], folder: Path) -> Report:
        return make_report(results)

    def _check_files(self) -> None:
        for name in ("dev_nbest", "test_nbest", "dev_reference"):
            if not names_in(getattr(self, name)):
                raise LopsideError(f"Give --{name.replace('_', '-')}.")
        if len(names_in(self.dev_nbest)) != len(names_in(self.test_nbest)):
            raise LopsideError("Give as many files in --test-nbest as in --dev-nbest.")
        if self.train_source and not self.train_text:
            raise LopsideError("There is a --train-source but no --train-text. Give both.")
        ScoringRules(tokenizer=self.bleu_tokenizer or "none").check()
        dev = [*names_in(self.dev_reference), self.dev_source]
        test = [*names_in(self.test_reference), self.test_source]
        for names in (dev, test, [self.train_text, self.train_source]):
            given = (regular_file(Path(name).expanduser()) for name in names if name)
            if paths := [path for path in given if is_plain(path, self.encoding)]:
                match_lengths(*((path, read_lines(path, self.encoding)) for path in paths))

    def _models(self) -> list[PlannedModel]:
        models = list[PlannedModel]()
        for name in names_in(self.models):
            if is_pretrained(name):
                models.append(PlannedModel(PRETRAINED, pretrained_model(name)))
            else:
                copy = ImportModel(self.workspace, _location(name)).file
                models.append(PlannedModel.of(trainer_in(Path(name).expanduser()), copy))
        if self._texts:
            text = self._training_text()
            monolingual = self._monolingual(text)
            models.append(
                word_model(self.options, NGRAM, *text_for(NGRAM, text.files, monolingual))
            )
            models += rescoring_models(self.options, text.files, monolingual)
        if not models:
            log.info("With no --train-text or --models, only the lists themselves are evidence")
        reads_source = any(trainer_of(model.kind).reads == "source" for model in models)
        if reads_source and not (self.dev_source and self.test_source):
            raise LopsideError("A model reads the source. Give --dev-source and --test-source.")
        return models

    def _lists(self, split: str) -> list[Lists]:
        name = getattr(self, f"{split}_source")
        source = self._lines(name, "source") if name else None
        names = names_in(getattr(self, f"{split}_nbest"))
        files = (
            ImportLists(
                self.workspace, _location(name), self.encoding, self.lone_score or None
            ).file
            for name in names
        )
        return [Lists(file, source, self._hints) for file in files]

    def _references(self, names: str) -> References:
        files = tuple(self._lines(name, "target") for name in names_in(names))
        options = ScoringOptions(self._hints[1], self.lowercase, self.bleu_tokenizer or None)
        return References(files, options)

    def _lines(self, name: str, side: Side) -> File:
        language = getattr(self, f"{side}_lang") or None
        return ImportLines(self.workspace, _location(name), self.encoding, side, language).file

    @property
    def _texts(self) -> list[Location]:
        """The files of target text. The first teaches its preparation."""
        monolingual = self.options.settings(shared.RescoringRuns).monolingual
        return [_location(name) for name in (self.train_text, *monolingual) if name]

    @property
    def _all_references(self) -> tuple[Location, ...]:
        return tuple(map(_location, names_in(f"{self.dev_reference},{self.test_reference}")))

    def _monolingual(self, like: ImportTrainingText) -> ImportMonolingual | None:
        if not (files := tuple(self._texts[1:])):
            return None
        given = files, self._hints[1], self.encoding
        return ImportMonolingual(self.workspace, *given, like, self._all_references)

    def _training_text(self) -> ImportTrainingText:
        """The text, less the pairs with a dev or test source or, with no sources, a reference."""
        source = _location(self.train_source) if self.train_source else None
        side: Side = "source" if source and self.dev_source and self.test_source else "target"
        sources = map(_location, (self.dev_source, self.test_source))
        held = tuple(sources) if side == "source" else self._all_references
        given = self._texts[0], source, self._hints, self.encoding
        return ImportTrainingText(self.workspace, *given, held, side)

    @property
    def _hints(self) -> tuple[Hints, Hints]:
        source = self.source_lang or language_of_file(self.dev_source)
        target = self.target_lang or language_of_file(names_in(self.dev_reference)[0])
        return Hints(source, decided(self.tokenize)), Hints(target, decided(self.tokenize))


def _location(name: str) -> Location:
    return Location.of_file(Path(name).expanduser())
