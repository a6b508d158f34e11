"""`RescoreNbest`: rescore n-best lists that the user already has, and test the gain."""

from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, log, require_same_length
from mtcore.formats.bitext import is_plain
from mtcore.formats.corpora.columns import Side
from mtcore.io.locations import Location
from mtcore.io.reading import count_lines, regular_file
from pipeline.experiments import rescoring_experiment as shared
from pipeline.report.page import Report, answer
from rescoring.models.hub_name import is_pretrained
from rescoring.models.model_files import kind_of
from rescoring.models.model_table import PRETRAINED, trainer_of
from rescoring.models.ngram import NGRAM
from tasks.evaluation_stages import ScoreText
from tasks.framework.luigi_options import names_in, option
from tasks.framework.stage import File, Stage
from tasks.import_stages import ImportLists, ImportModel, ImportText
from tasks.rescoring_stages import Lists, References
from tasks.word_model_stages import Model, TextFiles, pretrained_model
from third_party.sacrebleu_scoring import Scoring, bleu_tokenizer_for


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
    bleu_tokenizer = option("none", "sacrebleu's tokeniser for BLEU; with tokenize, the language's")
    tokenize = option(False, "all the text is raw: tokenise it for the models")
    source_lang = option("de", "language of the source, for tokenize and for a file with several")
    target_lang = option("en", "language of the lists, for those and for scoring")
    lone_score = option(
        "", "what the third of three fields is, if not inferred", choices=("cost", "score")
    )

    def plan(self) -> list[Stage]:
        self._check_files()
        models = self._models()
        tuning, references = map(self._references, (self.dev_reference, self.test_reference))
        runs = [
            self.reranked(dev, test, tuning, models, seed)
            for dev, test in zip(self._lists("dev"), self._lists("test"), strict=True)
            for seed in self.all_seeds
        ]
        self.comparison = self.compare_steps(
            runs, references, lambda file: ScoreText(self.workspace, file, *references)
        )
        return [self.comparison]

    def results(self) -> dict[str, Any]:
        final = self.comparison.systems[-2][1]
        outputs = [run.output_file for run in final]
        return {
            "ablation": shared.ablation_rows(self.comparison),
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
            given = (regular_file(Path(name).expanduser()) for name in names if name)
            if paths := [path for path in given if is_plain(path, self.encoding)]:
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
            target = self._text(self.train_text, "target", self.tokenize)
            text = TextFiles(target, self._source(self.train_source))
            for kind in (NGRAM, *self.model_kinds):
                if text.sources or trainer_of(kind).reads != "source":
                    models.append((kind, self.word_model(kind, text)))
        if not models:
            log.warning("With no --train-text or --models, only the lists themselves are evidence")
        reads_source = any(trainer_of(kind).reads == "source" for kind, _ in models)
        if reads_source and not (self.dev_source and self.test_source):
            raise LopsideError("A model reads the source. Give --dev-source and --test-source.")
        return models

    def _lists(self, split: str) -> list[Lists]:
        source = self._source(getattr(self, f"{split}_source"))
        names = names_in(getattr(self, f"{split}_nbest"))
        files = (
            ImportLists(
                self.workspace, _location(name), self.encoding, self.lone_score or None
            ).file
            for name in names
        )
        return [Lists(file, source, self.target_lang if self.tokenize else None) for file in files]

    def _references(self, names: str) -> References:
        tokenizer = self.bleu_tokenizer
        if self.tokenize and tokenizer == "none":
            tokenizer = bleu_tokenizer_for(self.target_lang)
        files = tuple(self._text(name, "target", False) for name in names_in(names))
        return References(files, self.lowercase, tokenizer, self.target_lang)

    def _text(self, name: str, side: Side, is_raw: bool) -> File:
        file, language = _location(name), getattr(self, f"{side}_lang")
        choice = {} if is_plain(file.fetch(), self.encoding) else dict(side=side, language=language)
        raw_language = language if is_raw else None
        return ImportText(self.workspace, file, self.encoding, raw_language, **choice).file

    def _source(self, name: str) -> File | None:
        return self._text(name, "source", self.tokenize) if name else None


def _location(name: str) -> Location:
    return Location.of_file(Path(name).expanduser())
