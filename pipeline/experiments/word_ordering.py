"""`WordOrderingExperiment`: the tables and the figure of Hasler et al. (2017), on any corpus."""

from functools import cache
from pathlib import Path
from typing import Any

import luigi

from mtcore.errors import LopsideError, require_same_length
from mtcore.io.locations import Location
from mtcore.io.reading import count_lines
from pipeline.experiments.demo_corpus import SYNTHETIC, write_demo
from pipeline.experiments.experiment import TopTask
from pipeline.experiments.shared_rescoring import WordModelOptions, curves_plot, learning_curves
from pipeline.report.page import Report, Section, answer
from pipeline.report.plots import Plot
from pipeline.report.tables import p_value
from rescoring.models.model_table import HUB
from rescoring.settings import HEURISTICS, MAX_BEAM, Search
from tasks.evaluation_stages import Compare, ScoreText
from tasks.framework.luigi_options import ANY, Choices, Count, names_in, text
from tasks.framework.stage import Stage
from tasks.import_stages import ImportText
from tasks.word_model_stages import MODEL, OUTPUT, Model, Order, Text, TuneMix
from third_party.extras import require_extra

_PAPER, _LMS = "published bag2seq", "rnnlm + nplm + ngram"
_SINGLES = ["ngram", "rnnlm", _PAPER, "bag2seq"]
_ENSEMBLES = ["rnnlm + rnnlm", f"{_PAPER} + {_PAPER}"]
_MIXES = [f"rnnlm + {_PAPER}", "ngram + rnnlm + bag2seq"]
_TABLE_1 = ["ngram", "nplm", *_SINGLES[1:], _LMS, f"{_LMS} + {_PAPER}", f"{_LMS} + bag2seq"]
_BILINGUAL = ["", f"{_PAPER} + ", "bag2seq + ", f"{_LMS} + ", f"{_LMS} + {_PAPER} + "]
_TUNED = "tuned"
_NOTE = (
    "BLEU on tokens. In brackets is p, from a paired permutation test against the table's first "
    "figure; * marks p < 0.05 after Holm's correction. A model named twice is an ensemble of two "
    "seeds. BOBYQA weighs the models of a mix, and under “tuned” also the unigram heuristic."
)


class WordOrderingExperiment(TopTask, WordModelOptions):
    """How well does each model, heuristic and beam put a bag of words in order?"""

    train = text("", "a file of sentences, or a prefix; with none, a synthetic demo runs")
    dev = text("", "as train")
    test = text("", "as train")
    target_lang = text("en", "suffix and language of the text to order")
    source_lang = text("", "suffix and language of its source, for the bilingual rows")
    tokenize = luigi.BoolParameter(description="the text is raw: tokenise it as Moses does")
    tables = Choices("1,2,3", ("1", "2", "3"), "which of the paper's tables to make, by commas")
    pretrained = text("", "a Hugging Face causal LM, as one more row of Table 1")
    large_beam = Count(512, 1, MAX_BEAM, "beam of Table 2")
    max_test = Count(0, 0, ANY, "order only the first test lines; 0 for all")
    mix_lines = Count(300, 1, ANY, "dev lines that a mix is tuned on, at beam 5")
    mix_trials = Count(20, 1, 1000, "trials of BOBYQA for each mix")

    def make_plan(self) -> "_Plan":
        return _Plan(self)


class _Plan:
    def __init__(self, given: WordOrderingExperiment) -> None:
        self.given, self.space, self._text = given, given.workspace, cache(self._import)
        first = _TABLE_1 + ["pretrained"] * bool(given.pretrained)
        first += [f"{others}seq2seq" for others in _BILINGUAL if given.source_lang]
        third, tunable = _SINGLES + _ENSEMBLES + _MIXES, (*HEURISTICS, _TUNED)
        layouts: list[tuple[str, int, list[str], tuple[str, ...]]] = [
            ("1", 12, first, (_TUNED,)),
            ("2", given.large_beam, _SINGLES, HEURISTICS),
            *(("3", beam, third, tunable) for beam in (5, 64)),
        ]
        self._tables = {
            (number, beam): {
                (row, h): self._order(row, beam, h) for row in rows for h in heuristics
            }
            for number, beam, rows, heuristics in layouts
            if number in names_in(given.tables)
        }
        if not self._tables:
            raise LopsideError("There is no table to make. Give --tables.")
        self.goals: list[Stage] = list(map(self._compare, self._tables.values()))

    def results(self) -> dict[str, Any]:
        tables = []
        for ((number, beam), cells), goal in zip(self._tables.items(), self.goals, strict=True):
            systems = goal.read_json("systems.json")
            for system, ((_, heuristic), run) in zip(systems, cells.items(), strict=True):
                system |= {"heuristic": heuristic, **run.read_json("search.json")}
            tables.append({"table": number, "beam": beam, "systems": systems})
        stages = [stage for goal in self.goals for stage in goal.ancestry]
        return {"tables": tables, "perplexities": learning_curves(stages)}

    def report(self, results: dict[str, Any]) -> Report:
        sections = list(map(_section, results["tables"]))
        plots = _timing(results["tables"]) | curves_plot(results["perplexities"])
        first, *others = results["tables"][0]["systems"]
        best = max(others, key=lambda system: system["bleu"]["score"])
        answers = [answer(f"At beam {results['tables'][0]['beam']}, {best['name']}", best, first)]
        sections.append(Section("Search time and learning", plots=plots))
        return Report("word ordering", answers, [] if self.given.train else [SYNTHETIC], sections)

    def _order(self, row: str, beam: int, heuristic: str) -> Order:
        names, given = row.split(" + "), self.given
        models = tuple(self._model(name, names[:k].count(name)) for k, name in enumerate(names))
        mix = None
        if (heuristic == _TUNED or len(set(names)) > 1) and row != "pretrained":
            dev = self._text("dev", given.mix_lines)
            mix = TuneMix(self.space, models, dev, Search(5), given.mix_trials)
        search = Search(beam, None if heuristic == _TUNED else heuristic)
        return Order(self.space, models, mix, search, self._text("test", given.max_test or None))

    def _model(self, name: str, copy: int) -> Model:
        given = self.given
        if name == "pretrained":
            require_extra("transformers", "encoder")
            return HUB + given.pretrained.removeprefix(HUB)
        changes: dict[str, Any] = {"seed": given.seed + copy} if copy else {}
        if name == "bag2seq":
            changes["preset"] = "default"
        elif name == _PAPER and given.model_preset == "default":
            changes["softmax"] = "nce"
        corpus = self._text("train", None), self._text("dev", None)
        return given.word_model(name.split()[-1], *corpus, **changes) / MODEL

    def _import(self, split: str, most_lines: int | None) -> Text:
        given = self.given
        name = getattr(given, split) if given.train else str(write_demo(self.space.folder) / split)
        if not name:
            raise LopsideError(f"There is a training set but no {split} set. Give --{split}.")
        languages = [given.target_lang, *filter(None, [given.source_lang])]
        is_file = Path(name).expanduser().is_file() and not given.source_lang
        places = [
            Location.of_file(Path(name).expanduser())
            if is_file
            else Location.beside(name, language)
            for language in languages
        ]
        require_same_length(*((p.address, count_lines(p.fetch(), given.encoding)) for p in places))
        target, *source = (
            ImportText(
                self.space, place, given.encoding, lang if given.tokenize else None, most_lines
            )
            for place, lang in zip(places, languages, strict=True)
        )
        return target.file, source[0].file if source else None

    def _compare(self, cells: dict[tuple[str, str], Order]) -> Compare:
        systems = tuple(
            (row, (ScoreText(self.space, run / OUTPUT, run.text[:1], metrics=("bleu",)),))
            for (row, _), run in cells.items()
        )
        return Compare(self.space, systems, self.given.trials)


def _section(table: dict[str, Any]) -> Section:
    rows = {"Models": list(dict.fromkeys(system["heuristic"] for system in table["systems"]))}
    for system in table["systems"]:
        p = p_value(system["bleu"])
        cell = f"{system['bleu']['score']:.1f}" + (f" ({p})" if p else "")
        rows.setdefault(system["name"], []).append(cell)
    name, cells = f"table-{table['table']}-beam-{table['beam']}", [[k, *v] for k, v in rows.items()]
    return Section(f"Table {table['table']}, beam {table['beam']}", [_NOTE], {name: cells})


def _timing(tables: list[dict[str, Any]]) -> dict[str, Plot]:
    lines: dict[str, Any] = {}
    for table in sorted(tables, key=lambda table: table["beam"]):
        for system in table["systems"]:
            if system["heuristic"] == "unigram" and system["name"] in (*_SINGLES, *_MIXES):
                lines.setdefault(system["name"], []).append((table["beam"], system["seconds"]))
    return {"time-by-beam": Plot("Beam", "Seconds for the test set", lines, True)} if lines else {}
