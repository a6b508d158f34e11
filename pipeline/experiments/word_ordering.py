"""`WordOrderingExperiment`: the tables and the figure of Hasler et al. (2017), on any corpus."""

from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, match_lengths
from mtcore.io.locations import Location, is_one_file
from mtcore.io.reading import read_lines
from pipeline.experiments.corpus_languages import target_suffix
from pipeline.experiments.demo_corpus import write_demo
from pipeline.experiments.experiment import Experiment
from pipeline.experiments.model_plan import refuse_idle_model_options, word_model
from pipeline.experiments.rescoring_results import dropped_sentences, learning_curves
from pipeline.experiments.shared_options import RUNNING, WORD_MODEL
from pipeline.report.ordering_report import make_report
from pipeline.report.page import Report
from rescoring.models.model_table import PRETRAINED
from rescoring.search import MAX_BEAM
from rescoring.search.bag_search import SEARCH_HEURISTICS, SearchSettings
from tasks.framework.luigi_options import auto_option, decided, names_in, option, with_options
from tasks.framework.stage import Stage
from tasks.stages.evaluation import Compare, ScoreText
from tasks.stages.imports import ImportTestText, ImportTrainingText
from tasks.stages.rescoring import References
from tasks.stages.word_models import OUTPUT, Model, Order, TextFiles, TuneMix, pretrained_model
from third_party.preparation import Hints

_NUMBERS = ("1", "2", "3")
_OURS = "bag2seq"
_PAPER = "published bag2seq"
_LMS = "rnnlm + nplm + ngram"
_SINGLES = ["ngram", "rnnlm", _PAPER, "bag2seq"]
_ENSEMBLES = ["rnnlm + rnnlm", f"{_PAPER} + {_PAPER}"]
_MIXES = [f"rnnlm + {_PAPER}", "ngram + rnnlm + bag2seq"]
_TABLE_1 = ["ngram", "nplm", *_SINGLES[1:], _LMS, f"{_LMS} + {_PAPER}", f"{_LMS} + bag2seq"]
_BILINGUAL = ["", f"{_PAPER} + ", "bag2seq + ", f"{_LMS} + ", f"{_LMS} + {_PAPER} + "]
_TUNED = "tuned"


@with_options(RUNNING, WORD_MODEL)
class WordOrderingExperiment(Experiment):
    """How well does each model, heuristic and beam put a bag of words in order?"""

    train = option("", "a file of sentences, or a prefix; with none, a synthetic demo runs")
    dev = option("", "as train")
    test = option("", "as train")
    target_lang = option("", "suffix and language of the text to order, unless its files show it")
    source_lang = option("", "suffix and language of its source, for the bilingual rows")
    tokenize = auto_option("the text is raw, and is to be tokenised")
    tables = option(_NUMBERS, "the paper's tables to make, separated by commas", choices=_NUMBERS)
    pretrained = option("", "a Hugging Face causal LM, as one more row of Table 1")
    large_beam = option(512, "beam of Table 2", low=1, high=MAX_BEAM)
    max_test = option(0, "order only the first test lines; 0 for all")
    mix_lines = option(300, "dev lines that a mix is tuned on, at beam 5", low=1)
    mix_trials = option(20, "trials of BOBYQA for each mix", low=1, high=1000)

    def final_stages(self) -> list[Stage]:
        first = _TABLE_1 + [PRETRAINED] * bool(self.pretrained)
        first += [f"{others}seq2seq" for others in _BILINGUAL if self.source_lang]
        third = _SINGLES + _ENSEMBLES + _MIXES
        tunable = (*SEARCH_HEURISTICS, _TUNED)
        layouts: list[tuple[str, int, list[str], tuple[str, ...]]] = [
            ("1", 12, first, (_TUNED,)),
            ("2", self.large_beam, _SINGLES, SEARCH_HEURISTICS),
            *(("3", beam, third, tunable) for beam in (5, 64)),
        ]
        self._tables = {
            (number, beam): {(r, h): self.order(r, beam, h) for r in rows for h in heuristics}
            for number, beam, rows, heuristics in layouts
            if number in names_in(self.tables)
        }
        if not self._tables:
            raise LopsideError("There is no table to make. Give --tables.")
        goals: list[Stage] = list(map(self._compare, self._tables.values()))
        refuse_idle_model_options(self.options, goals)
        return goals

    def results(self) -> dict[str, Any]:
        tables = []
        for ((number, beam), cells), goal in zip(self._tables.items(), self.goals, strict=True):
            systems = goal.read_json("systems.json")
            for system, ((row, heuristic), run) in zip(systems, cells.items(), strict=True):
                system |= {"heuristic": heuristic, **run.read_json("search.json")}
                system["is_timed"] = heuristic == "unigram" and row in (*_SINGLES, *_MIXES)
            tables.append({"table": number, "beam": beam, "systems": systems})
        return {
            "tables": tables,
            "perplexities": learning_curves(self.stages),
            "synthetic": not self.train,
            "dropped_from_training": dropped_sentences(self.stages),
        }

    def report(self, results: dict[str, Any], folder: Path) -> Report:
        return make_report(results)

    def order(self, row: str, beam: int, heuristic: str) -> Order:
        """The stage behind one cell of a table. `row` is the models' names, joined by " + "."""
        names = row.split(" + ")
        models = tuple(self._model(name, names[:k].count(name)) for k, name in enumerate(names))
        mix = None
        if (heuristic == _TUNED or len(set(names)) > 1) and row != PRETRAINED:
            dev = self._text("dev", self.mix_lines)
            mix = TuneMix(self.workspace, models, dev, SearchSettings(5), self.mix_trials)
        search = SearchSettings(beam, None if heuristic == _TUNED else heuristic)
        return Order(self.workspace, models, mix, search, self._text("test", self.max_test or None))

    def _model(self, name: str, copy: int) -> Model:
        """One copy of a named model. Our bag2seq keeps its own sizes under any preset."""
        if name == PRETRAINED:
            return pretrained_model(self.pretrained)
        designs = {_OURS: {"preset": "default"}, _PAPER: {"design": "published"}}
        changes = designs.get(name, {})
        text = self._text("train", None)
        dev = self._text("dev", None)
        kind = name.split()[-1]
        return word_model(self.options, kind, text, dev, seed=self.seed + copy, **changes).file

    @cached_property
    def _text(self) -> Callable[[str, int | None], TextFiles]:
        return cache(self._import)

    def _import(self, split: str, most_lines: int | None) -> TextFiles:
        if split == "train":
            return self._training_text.files
        given = *self._places(split), self._hints, self.encoding
        return ImportTestText(self.workspace, *given, self._training_text, most_lines).files

    @cached_property
    def _training_text(self) -> ImportTrainingText:
        held = tuple(self._places(split)[0] for split in ("dev", "test"))
        given = *self._places("train"), self._hints, self.encoding
        return ImportTrainingText(self.workspace, *given, held, "target")

    @property
    def _hints(self) -> tuple[Hints, Hints]:
        tokenize = decided(self.tokenize)
        return Hints(self.source_lang or None, tokenize), Hints(self.target_lang or None, tokenize)

    def _places(self, split: str) -> tuple[Location, Location | None]:
        """The files of a split's sentences, and of any sources."""
        name = (
            getattr(self, split) if self.train else str(write_demo(self.workspace.folder) / split)
        )
        if not name:
            raise LopsideError(f"There is a training set but no {split} set. Give --{split}.")
        if is_one_file(path := Path(name).expanduser()) and not self.source_lang:
            return Location.of_file(path), None
        target = Location.beside(name, self.target_lang or target_suffix(name, self.source_lang))
        if not self.source_lang:
            return target, None
        source = Location.beside(name, self.source_lang)
        match_lengths(
            *((p.address, read_lines(p.fetch(), self.encoding)) for p in (target, source))
        )
        return target, source

    def _compare(self, cells: dict[tuple[str, str], Order]) -> Compare:
        def score(run: Order) -> ScoreText:
            references = References((run.text.sentences,))
            return ScoreText(self.workspace, run / OUTPUT, references, metrics=("bleu",))

        systems = tuple((row, (score(run),)) for (row, _), run in cells.items())
        return Compare(self.workspace, systems, self.trials)
