"""What a report holds, and how it is written."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from mtcore.io.writing import open_output, write_lines
from pipeline.report.plots import Plot, draw
from pipeline.report.tables import SIGNIFICANT, Rows, as_latex, as_markdown, as_text

REPORT = "report.html"


@dataclass(frozen=True)
class Section:
    """Tables and plots go by the names of their files. The first note is a table's legend."""

    title: str
    notes: Sequence[str] = ()
    tables: dict[str, Rows] = field(default_factory=dict)
    plots: dict[str, Plot] = field(default_factory=dict)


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

    def summary(self) -> list[str]:
        """For the terminal."""
        first = self.sections[0]
        table, key = next(iter(first.tables.values())), textwrap.wrap(first.notes[0], 100)
        return [*as_text(table), "", *key, "", *self.answers, *self.caveats]


def answer(subject: str, system: dict[str, Any], baseline: dict[str, Any]) -> str:
    figures = system["bleu"]
    gain, p = figures["score"] - baseline["bleu"]["score"], figures["p_adjusted"]
    change = f"{'gains' if gain >= 0 else 'loses'} {abs(gain):.2f} BLEU"
    chance = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    verdict = "significant" if p < SIGNIFICANT else "not significant"
    low, high = figures["gain_interval"]
    evidence = f"corrected {chance}, 95% interval {low:+.1f} to {high:+.1f}"
    return f"{subject} {change} against {baseline['name']}, which is {verdict} ({evidence})."


def write_report(report: Report, results: dict[str, Any], folder: Path) -> None:
    """The page, `tables/*.md`, `tables/*.tex` and `plots/*.pdf`. Those of an older report go."""
    files, drawings = dict[Path, bytes](), dict[str, str]()
    for section in (*report.sections, *report.closing):
        for name, rows in section.tables.items():
            for suffix, lines in (("md", as_markdown(rows)), ("tex", as_latex(rows))):
                files[Path(f"tables/{name}.{suffix}")] = "\n".join([*lines, ""]).encode()
        for name, plot in section.plots.items():
            drawings[name], files[Path(f"plots/{name}.pdf")] = draw(plot)
    _replace_files(folder, files)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = pages.get_template("page.html").render(results, report=report, drawings=drawings)
    write_lines(folder / REPORT, [page])


def _replace_files(folder: Path, files: dict[Path, bytes]) -> None:
    """Only files that an earlier report listed are removed, and never a user's own."""
    listing = folder / ".report-files"
    for name in listing.read_text().split() if listing.exists() else ():
        (folder / name).unlink(missing_ok=True)
    write_lines(listing, map(str, files))
    for path, content in files.items():
        with open_output(folder / path) as stream:
            stream.write(content)
