"""What a report holds, and its files."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from mtcore.metrics.significance import is_significant
from pipeline.report.plots import Plot, draw
from pipeline.report.tables import METRIC_NAMES, Rows, as_latex, as_markdown, as_text

REPORT = "report.html"
SYNTHETIC = "The corpus is synthetic: these figures show that the tools work, not what text gains."

Results = dict[str, Any]
"""What `results.json` holds."""


@dataclass(frozen=True)
class Section:
    """Tables and plots, by the names of their files, and notes, of which the first is a legend."""

    title: str
    notes: Sequence[str] = ()
    tables: dict[str, Rows] = field(default_factory=dict)
    plots: dict[str, Plot] = field(default_factory=dict)
    in_summary: Rows = ()
    """A short table for the terminal, if this is not the first section."""


class NextSteps(NamedTuple):
    note: str
    commands: list[str]


@dataclass(frozen=True)
class Report:
    title: str
    answers: list[str]
    """To "did it help, and is that significant?". The first is the headline."""
    caveats: list[str]
    sections: list[Section]
    browser: dict[str, Any] | None = None
    closing: Sequence[Section] = ()
    served: dict[str, str] = field(default_factory=dict)
    """By a stage's name, the systems that rest on it."""
    next_steps: NextSteps | None = None

    def summary(self) -> list[str]:
        """The lines to print in the terminal."""
        first = self.sections[0]
        table = next(iter(first.tables.values()))
        key = textwrap.wrap(first.notes[0], 100)
        lines = [*as_text(table), "", *key, ""]
        for section in self.sections[1:]:
            lines += [*as_text(section.in_summary), ""] if section.in_summary else []
        lines += [*self.answers, *self.caveats]
        if steps := self.next_steps:
            lines += ["", steps.note, *(f"  {command}" for command in steps.commands)]
        return lines


def shell_path(path: str | Path) -> str:
    return shlex.quote(str(Path(path).expanduser()))


def answer(
    subject: str, system: dict[str, Any], baseline: dict[str, Any], metric: str = "bleu"
) -> str:
    figures = system[metric]
    gain = figures["score"] - baseline[metric]["score"]
    p = figures["p_adjusted"]
    change = f"{'gains' if gain >= 0 else 'loses'} {abs(gain):.2f} {METRIC_NAMES[metric]}"
    low, high = figures["gain_interval"]
    evidence = [f"corrected {_chance('p', p)}", f"95% interval {low:+.1f} to {high:+.1f}"]
    verdict = "significant" if is_significant(figures) else "not significant"
    if figures["p_runs"] is None:
        verdict = "no verdict, from one run"
    else:
        evidence.insert(1, _chance("p_runs", figures["p_runs"]))
    if figures["loser_is_untuned"]:
        verdict = "no verdict, since the lower score is an untuned system's"
    claim = f"{subject} {change} against {baseline['name']}, which is {verdict}"
    return f"{claim} ({', '.join(evidence)})."


def _chance(name: str, p: float) -> str:
    return f"{name} < 0.001" if p < 0.001 else f"{name} = {p:.3f}"


def render_report(report: Report, results: dict[str, Any]) -> dict[str, bytes]:
    """The page, `tables/*.md`, `tables/*.tex` and `plots/*.pdf`."""
    files = dict[str, bytes]()
    drawings = dict[str, str]()
    for section in (*report.sections, *report.closing):
        for name, rows in section.tables.items():
            for suffix, lines in (("md", as_markdown(rows)), ("tex", as_latex(rows))):
                files[f"tables/{name}.{suffix}"] = "\n".join([*lines, ""]).encode()
        for name, plot in section.plots.items():
            drawings[name], files[f"plots/{name}.pdf"] = draw(plot)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = pages.get_template("page.html").render(results, report=report, drawings=drawings)
    return files | {REPORT: f"{page}\n".encode()}
