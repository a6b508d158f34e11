"""`RescoreNbest`: rescore n-best lists that the user already has, and test the gain."""

from pathlib import Path
from typing import Any

import luigi

from mtcore.errors import LopsideError, require_same_length
from mtcore.io.locations import Location
from mtcore.io.reading import count_lines
from pipeline.experiments.experiment import TopTask
from pipeline.experiments.shared_rescoring import (
    RescoringOptions,
    ablation,
    ablation_section,
    learning_curves,
    rescoring_caveats,
)
from pipeline.report.page import Report, answer
from rescoring.models.model_table import HUB, kind_of
from tasks.evaluation_stages import ScoreText
from tasks.framework.luigi_options import Count, names_in, text
from tasks.framework.stage import File, Stage
from tasks.import_stages import ImportLists, ImportModel, ImportText
from tasks.rescoring_stages import Rerank, Rescore
from tasks.word_model_stages import MODEL, Model
from third_party.sacrebleu_scoring import Scoring


class RescoreNbest(TopTask, RescoringOptions):
    """Does rescoring improve these n-best lists, and which step of it does?"""

    dev_nbest = text("", "the lists to tune on; one for each run of the decoder, by commas")
    test_nbest = text("", "the lists to choose from, likewise")
    dev_reference = text("", "references, by commas, tokenised as the lists are")
    test_reference = text("", "as dev_reference")
    train_text = text("", "target-language text to train the models on, spelt as the lists are")
    train_source = text("", "its source sentences; without them, there is no seq2seq")
    dev_source = text("", "the source sentences of the dev lists")
    test_source = text("", "the source sentences of the test lists")
    models = text("", "models that you already have, by commas")
    seeds = Count(1, 1, 100, "tuning runs for each pair of lists")
    lowercase = luigi.BoolParameter(description="ignore letter case in scores")
    bleu_tokenizer = text("none", "sacrebleu's tokeniser for BLEU")

    def make_plan(self) -> "_Plan":
        return _Plan(self)


class _Plan:
    def __init__(self, given: RescoreNbest) -> None:
        self.given, self.space = given, given.workspace
        self._check()
        models, how = self._models(), (given.lowercase, given.bleu_tokenizer)
        kinds, files = zip(*models, strict=True)
        dev, test = (self._rescored(split, files) for split in ("dev", "test"))
        tuning, references = map(self._texts, (given.dev_reference, given.test_reference))
        runs = [
            Rerank(self.space, *lists, tuning, kinds, given.reranking(given.seed + run), *how)
            for lists in zip(dev, test, strict=True)
            for run in range(given.seeds)
        ]
        self.comparison = ablation(
            runs,
            references,
            lambda file: ScoreText(self.space, file, references, *how),
            given.trials,
        )
        self.goals: list[Stage] = [self.comparison]

    def results(self) -> dict[str, Any]:
        final = self.comparison.systems[-2][1]
        outputs = [run.output_file for run in final]
        return {
            "ablation": self.comparison.read_json("systems.json"),
            "outputs": [f"stages/{file.stage.name}/{file.name}" for file in outputs],
            "signatures": final[0].read_json("signatures.json"),
            "perplexities": learning_curves(self.comparison.ancestry),
        }

    def report(self, results: dict[str, Any]) -> Report:
        steps = results["ablation"]
        output = Path(self.given.work_dir, results["outputs"][0])
        answers = [answer("Rescoring", steps[-2], steps[0]), f"The new 1-best is in {output}"]
        return Report(
            "n-best rescoring", answers, rescoring_caveats(steps), [ablation_section(results)]
        )

    def _check(self) -> None:
        given = self.given
        for option in ("dev_nbest", "test_nbest", "dev_reference", "test_reference"):
            if not names_in(getattr(given, option)):
                raise LopsideError(f"Give --{option.replace('_', '-')}.")
        if len(names_in(given.dev_nbest)) != len(names_in(given.test_nbest)):
            raise LopsideError("Give as many files in --test-nbest as in --dev-nbest.")
        Scoring([[""]], tokenizer=given.bleu_tokenizer)
        for names in (
            [*names_in(given.dev_reference), given.dev_source],
            [*names_in(given.test_reference), given.test_source],
            [given.train_text, given.train_source],
        ):
            if sizes := [
                (n, count_lines(Path(n).expanduser(), given.encoding)) for n in names if n
            ]:
                require_same_length(*sizes)

    def _models(self) -> list[tuple[str, Model]]:
        given, models = self.given, list[tuple[str, Model]]()
        for name in names_in(given.models):
            is_remote = name.startswith(HUB)
            own = name if is_remote else ImportModel(self.space, _location(name)).file
            models.append((kind_of(name if is_remote else Path(name).expanduser()), own))
        if given.train_text:
            corpus = self._text(given.train_text), self._optional(given.train_source)
            kinds = [
                kind for kind in ("ngram", *given.model_kinds) if kind != "seq2seq" or corpus[1]
            ]
            models += [(kind, given.word_model(kind, corpus) / MODEL) for kind in kinds]
        if not models:
            raise LopsideError("There is no model to rescore with. Give --train-text or --models.")
        if "seq2seq" in dict(models) and not (given.dev_source and given.test_source):
            raise LopsideError("seq2seq reads the source. Give --dev-source and --test-source.")
        return models

    def _rescored(self, split: str, models: tuple[Model, ...]) -> list[Rescore]:
        given, space = self.given, self.space
        source = self._optional(getattr(given, f"{split}_source"))
        names = names_in(getattr(given, f"{split}_nbest"))
        lists = (ImportLists(space, _location(name), given.encoding).file for name in names)
        return [Rescore(space, file, source, models, given.expansion) for file in lists]

    def _text(self, name: str) -> File:
        return ImportText(self.space, _location(name), self.given.encoding).file

    def _optional(self, name: str) -> File | None:
        return self._text(name) if name else None

    def _texts(self, option: str) -> tuple[File, ...]:
        return tuple(map(self._text, names_in(option)))


def _location(name: str) -> Location:
    return Location.of_file(Path(name).expanduser())
