"""The `Rescorer`: all that turns n-best lists into better lines, fitted once and saved whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from mtcore.errors import log
from mtcore.formats.nbest_files import LoneScore
from mtcore.formats.weights import weights_as_json, weights_from_json
from mtcore.io.model_file import ModelFile
from mtcore.io.reading import name_of
from mtcore.settings import takes_settings
from rescoring.expansion.expander import Expander
from rescoring.expansion.settings import Expansion
from rescoring.lists.feature_matrix import Table
from rescoring.lists.fitted_features import ListFeatures
from rescoring.lists.list_batches import Batch, ListFiles
from rescoring.lists.references import ScoringOptions
from rescoring.models.model_files import files_of, models_in
from rescoring.models.model_text import preparations_for
from rescoring.selection.chooser import Chooser
from rescoring.selection.settings import Reranking
from rescoring.stepwise_tuning import steps_of, tune_steps
from rescoring.wordmodel import WordModel, kinds_of
from third_party.preparation import NO_PREPARATIONS, Hints, Preparations, Tokenize

RESCORER = "rescorer.lop"
"""The name of a rescorer's file in a work directory, or in an exported system."""
_KIND = "rescorer"


@dataclass(frozen=True)
class Rescorer:
    """Turns n-best lists into lines: it prepares each list, expands it, and chooses from it."""

    expander: Expander
    chooser: Chooser
    preparations: Preparations = NO_PREPARATIONS
    expected_features: ListFeatures | None = None
    """Those of the lists that it was fitted on. An exported system makes its own lists."""

    @classmethod
    @takes_settings(Expansion, Reranking)
    def fit(
        cls,
        lists: str | Path | None,
        *references: str | Path,
        models: Sequence[WordModel] = (),
        source: str | Path | None = None,
        tokenize: Tokenize = None,
        tokenize_source: Tokenize = None,
        target_lang: str | None = None,
        lowercase: bool = False,
        bleu_tokenizer: str | None = None,
        lone_score: LoneScore = None,
        encoding: str = "utf-8",
        threads: int = 1,
        **settings: Any,
    ) -> Self:
        """Tune the search on dev lists, and then the final weights, one step after another."""
        reranking = Reranking.chosen(settings)
        expander = Expander.of(models, Expansion.chosen(settings))
        hints = Hints.of(tokenize_source), Hints.of(tokenize, target_lang)
        paths = list(map(Path, references))
        scoring = ScoringOptions(hints[1], lowercase, bleu_tokenizer).read(paths, encoding)
        preparations = preparations_for(models, hints)
        dev = ListFiles.of(lists, source, encoding, lone_score)
        batches = list(dev.batches(preparations))
        named_in_errors = dev.lists, paths[0]
        expander = expander.tuned(batches, scoring, reranking, threads, named_in_errors)
        table = Table.of(expander.run(batches, threads), reranking.feature)
        steps = steps_of(kinds_of(models), expander.expansion, reranking.mbr)
        outcomes = list(tune_steps(table, scoring, steps, reranking, threads, named_in_errors))
        helped = [step.name for step, o in zip(steps, outcomes, strict=True) if o.is_chosen]
        log.info("Chosen on dev: %s", " ".join(helped))
        features = ListFeatures.of(entries for batch in batches for entries in batch.lists)
        return cls(expander, outcomes[-1].chooser, preparations, features)

    def apply(self, lists: str | Path, **options: Any) -> list[str]:
        """The best line of each list in a file. It takes the options of `stream`."""
        return [line for lines in self.stream(lists, **options) for line in lines]

    def stream(
        self,
        lists: str | Path | None,
        *,
        source: str | Path | None = None,
        lone_score: LoneScore = None,
        encoding: str = "utf-8",
        threads: int = 1,
    ) -> Iterator[list[str]]:
        """The best line of each list in a file or on standard input, a batch at a time."""
        files = ListFiles.of(lists, source, encoding, lone_score)
        batches = files.batches(self.preparations)
        return self.choose(self._checked(batches, name_of(files.lists)), threads)

    def choose(self, batches: Iterable[Batch], threads: int = 1) -> Iterator[list[str]]:
        """The best lines of each batch of prepared lists."""
        return map(self.chooser.choose, self.expander.run_batches(batches, threads))

    def save(self, path: str | Path) -> None:
        """Write one file that holds the word models too, but a Hugging Face one only by name."""
        self.as_file().save(Path(path))

    def as_file(self) -> ModelFile:
        expansion = self.expander.expansion
        header = self.preparations.as_header() | {
            "expansion": expansion and asdict(expansion),
            "search_weights": weights_as_json(self.expander.search_weights or {}),
            "weights": weights_as_json(self.chooser.weights),
            "left_out": list(self.chooser.left_out),
            "features": self.expected_features and self.expected_features._asdict(),
        }
        return ModelFile(_KIND, header, {}, files_of(self.expander.models))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with ModelFile.opened(Path(path), [_KIND]) as file:
            header = file.header
            expander = Expander(
                models_in(file, Path(path).parent),
                header["expansion"] and Expansion.from_saved(header["expansion"]),
                weights_from_json(header["search_weights"]) or None,
            )
            chooser = Chooser(weights_from_json(header["weights"]), header["left_out"])
            features = header["features"] and ListFeatures(**header["features"])
            return cls(expander, chooser, Preparations.from_header(header), features)

    def _checked(self, batches: Iterable[Batch], name: str) -> Iterator[Batch]:
        for batch in batches:
            if self.expected_features:
                self.expected_features.check(batch.lists, name)
            yield batch
