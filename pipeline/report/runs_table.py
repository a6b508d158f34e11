"""One table of several experiments: the settings in which they differ, and their scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lopside.system.format_1 import format_1_preparation
from mtcore.errors import LopsideError
from mtcore.io.reading import read_lines
from mtcore.metrics.corpus_scores import METRICS
from mtcore.text.corpus import versions
from pipeline.report.tables import systems_table
from rescoring.compare_systems import Row, compare
from tasks.framework.work_directory import best_system, read_results
from third_party.preparation import Preparation
from third_party.sacrebleu_scoring import Scoring, ScoringRules

_CHANGING_NO_RESULT = ("work_dir", "threads", "shards", "memory_mb", "moses_root")
_UNTESTED = dict.fromkeys(("p", "p_adjusted", "p_runs", "gain_interval"))


class _Experiment(NamedTuple):
    folder: Path
    results: dict[str, Any]
    system: Row

    @classmethod
    def read(cls, folder: Path, name: str | None) -> "_Experiment":
        results = read_results(folder)
        systems = {system["name"]: system for system in results["systems"]}
        name = name or best_system(results) or [*systems][-1]
        if name not in systems:
            raise LopsideError(
                f"{folder} has no system {name!r}. Choose from {', '.join(systems)}."
            )
        return cls(folder, results, systems[name])

    @property
    def corpus(self) -> Path:
        names = (stage["name"] for stage in self.results["stages"])
        return self.folder / "stages" / next(name for name in names if name.startswith("Prepare-"))

    @property
    def test_set(self) -> list[str]:
        return read_lines(self.corpus / "test.reference")

    @property
    def target(self) -> Preparation:
        """The preparation of its references."""
        if (path := self.corpus / "target.json").exists():
            return Preparation.load(path)
        settings = self.results["settings"]
        options = settings | {"languages": (settings["source_lang"], settings["target_lang"])}
        return format_1_preparation(options, self.corpus, "target")


def compare_runs(
    folders: Sequence[Path], system: str | None = None, trials: int = 10_000, seed: int = 1
) -> list[Row]:
    """A row for each work directory's `system`, or for its best on dev.

    Those with the first one's test set are scored again, all alike, and tested against it.
    """
    experiments = [_Experiment.read(folder, system) for folder in folders]
    test_set = experiments[0].test_set
    paired = [k for k, experiment in enumerate(experiments) if experiment.test_set == test_set]
    scoring = _common_scoring([experiments[k] for k in paired])

    def statistics(experiment: _Experiment) -> list[Any]:
        files = (experiment.folder / name for name in experiment.system["translations"])
        return [scoring.statistics(_whole(file, len(test_set))) for file in files]

    untuned = [place for place, k in enumerate(paired) if experiments[k].system.get("untuned")]
    tested = compare([("", statistics(experiments[k])) for k in paired], trials, seed, untuned)
    figures = dict(zip(paired, tested, strict=True))
    differing = _differing(experiments)
    return [
        {
            "name": str(folder),
            "system": row["name"],
            "untuned": row.get("untuned", False),
            "settings": {name: results["settings"].get(name) for name in differing},
            "same_test_set": k in figures,
            **{key: figures[k][key] if k in figures else row[key] | _UNTESTED for key in METRICS},
        }
        for k, (folder, results, row) in enumerate(experiments)
    ]


def runs_table(rows: Sequence[Row]) -> list[list[str]]:
    heading, *scores = systems_table(rows)
    table = [["Experiment", *rows[0]["settings"], "System", *heading[1:]]]
    for row, (name, *cells) in zip(rows, scores, strict=True):
        values = ("-" if value in (None, "") else str(value) for value in row["settings"].values())
        table.append([name, *(" ".join(value.split()) for value in values), row["system"], *cells])
    return table


def runs_notes(rows: Sequence[Row]) -> list[str]:
    others = ", ".join(row["name"] for row in rows if not row["same_test_set"])
    casing = (
        "Rows with the first one's test set ignore letter case if any of their experiments did."
    )
    return [casing, *[f"Not tested, since the test set differs: {others}"] * bool(others)]


def _whole(translation: Path, size: int) -> list[str]:
    if len(lines := read_lines(translation)) != size:
        problem = f"{translation} has {len(lines)} lines, and its test set {size}"
        raise LopsideError(f"{problem}. Run the experiment's command again.")
    return lines


def _common_scoring(experiments: Sequence[_Experiment]) -> Scoring:
    first = experiments[0]
    lowercase = any(e.results["settings"]["casing"] == "lower" for e in experiments)
    signature = first.results["signatures"]["bleu"]
    tokenizer = signature.partition("tok:")[2].partition("|")[0]
    if "-mecab" in tokenizer:  # whose signature adds its version
        tokenizer = tokenizer[: len("ja-mecab")]
    target = first.target
    paths = versions(first.corpus / "test.reference")
    references = [list(map(target.as_scored, read_lines(path))) for path in paths]
    return Scoring(references, ScoringRules(lowercase, tokenizer, target.language))


def _differing(experiments: Sequence[_Experiment]) -> list[str]:
    """An option that an older experiment lacks is no difference by itself."""
    settings = [experiment.results["settings"] for experiment in experiments]
    names = dict.fromkeys(name for values in settings for name in values)
    return [
        name
        for name in names
        if name not in _CHANGING_NO_RESULT
        and len({str(values[name]) for values in settings if name in values}) > 1
    ]
