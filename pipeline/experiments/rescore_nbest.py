"""`RescoreNbest`: rescore n-best lists that the user already has, and test the gain."""

from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, require_same_length
from mtcore.io.locations import Location
from mtcore.io.reading import count_lines, regular_file
from pipeline.experiments import rescoring_experiment as shared
from pipeline.report.page import Report, answer
from rescoring.models.model_files import is_pretrained, kind_of
from rescoring.models.model_table import PRETRAINED, trainer_of
from rescoring.models.ngram import NGRAM
from rescoring.nbest.nbest_settings import Reranking
from tasks.evaluation_stages import ScoreText
from tasks.framework.luigi_options import names_in, option
from tasks.framework.stage import File, Stage
from tasks.import_stages import ImportLists, ImportModel, ImportText
from tasks.rescoring_stages import Rerank, Rescore
from tasks.word_model_stages import Model, TextFiles, pretrained_model
from third_party.sacrebleu_scoring import Scoring


class RescoreNbest(shared.RescoringExperiment):
    """Does rescoring improve these n-best lists, and which step of it does?"""

    dev_nbest = option("", "the lists to tune on; separate those of several decoder runs by commas")
    test_nbest = option("", "the lists to choose from, likewise")
    dev_reference = option("", "references, separated by commas, tokenised as the lists are")
    test_reference = option("", "as dev_reference")
    train_text = option("", "target-language text to train the models on, tokenised likewise")
    train_source = option("", "its source sentences; without them, there is no seq2seq")
    dev_source = option("", "the source sentences of the dev lists")
    test_source = option("", "the source sentences of the test lists")
    models = option("", "models that you already have, separated by commas")
    lowercase = option(False, "ignore letter case in scores")
    bleu_tokenizer = option("none", "sacrebleu's tokeniser for BLEU")

    def plan(self) -> list[Stage]:
        self._check_files()
        space, scoring = self.workspace, (self.lowercase, self.bleu_tokenizer)
        kinds, files = zip(*self._models(), strict=True)
        dev, test = (self._rescored(split, files) for split in ("dev", "test"))
        tuning, references = map(self._texts, (self.dev_reference, self.test_reference))
        runs = [
            Rerank(space, *lists, tuning, kinds, self.settings(Reranking, seed=seed), *scoring)
            for lists in zip(dev, test, strict=True)
            for seed in self.all_seeds
        ]
        self.comparison = self.compare_steps(
            runs, references, lambda file: ScoreText(space, file, references, *scoring)
        )
        return [self.comparison]

    def results(self) -> dict[str, Any]:
        final = self.comparison.systems[-2][1]
        outputs = [run.output_file for run in final]
        return {
            "ablation": self.comparison.read_json("systems.json"),
            "outputs": [f"stages/{file.stage.name}/{file.name}" for file in outputs],
            "signatures": final[0].read_json("signatures.json"),
            "perplexities": shared.learning_curves(self.comparison.ancestry),
        }

    def report(self, results: dict[str, Any]) -> Report:
        steps = results["ablation"]
        output = Path(self.work_dir, results["outputs"][0])
        answers = [answer("Rescoring", steps[-2], steps[0]), f"The new 1-best is in {output}"]
        sections = [shared.ablation_section(results)]
        return Report("n-best rescoring", answers, shared.rescoring_caveats(steps), sections)

    def _check_files(self) -> None:
        for name in ("dev_nbest", "test_nbest", "dev_reference", "test_reference"):
            if not names_in(getattr(self, name)):
                raise LopsideError(f"Give --{name.replace('_', '-')}.")
        if len(names_in(self.dev_nbest)) != len(names_in(self.test_nbest)):
            raise LopsideError("Give as many files in --test-nbest as in --dev-nbest.")
        Scoring([[""]], tokenizer=self.bleu_tokenizer)
        dev = [*names_in(self.dev_reference), self.dev_source]
        test = [*names_in(self.test_reference), self.test_source]
        for names in (dev, test, [self.train_text, self.train_source]):
            if paths := [regular_file(Path(name).expanduser()) for name in names if name]:
                require_same_length(*((path, count_lines(path, self.encoding)) for path in paths))

    def _models(self) -> list[tuple[str, Model]]:
        models = list[tuple[str, Model]]()
        for name in names_in(self.models):
            if is_pretrained(name):
                models.append((PRETRAINED, pretrained_model(name)))
            else:
                copy = ImportModel(self.workspace, _location(name)).file
                models.append((kind_of(Path(name).expanduser()), copy))
        if self.train_text:
            text = TextFiles(self._text(self.train_text), self._optional(self.train_source))
            for kind in (NGRAM, *self.model_kinds):
                if text.sources or trainer_of(kind).reads != "source":
                    models.append((kind, self.word_model(kind, text)))
        if not models:
            raise LopsideError("There is no model to rescore with. Give --train-text or --models.")
        reads_source = any(trainer_of(kind).reads == "source" for kind, _ in models)
        if reads_source and not (self.dev_source and self.test_source):
            raise LopsideError("A model reads the source. Give --dev-source and --test-source.")
        return models

    def _rescored(self, split: str, models: tuple[Model, ...]) -> list[Rescore]:
        space = self.workspace
        source = self._optional(getattr(self, f"{split}_source"))
        names = names_in(getattr(self, f"{split}_nbest"))
        lists = (ImportLists(space, _location(name), self.encoding).file for name in names)
        return [Rescore(space, file, source, models, self.expansion) for file in lists]

    def _text(self, name: str) -> File:
        return ImportText(self.workspace, _location(name), self.encoding).file

    def _optional(self, name: str) -> File | None:
        return self._text(name) if name else None

    def _texts(self, names: str) -> tuple[File, ...]:
        return tuple(map(self._text, names_in(names)))


def _location(name: str) -> Location:
    return Location.of_file(Path(name).expanduser())
