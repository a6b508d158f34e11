"""Tables of results, for the terminal, for Markdown and for LaTeX. The first row is the heading."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from tabulate import tabulate

from mtcore.metrics.significance import is_significant

Rows = Sequence[Sequence[str]]

METRIC_NAMES = {"bleu": "BLEU", "ter": "TER", "chrf": "chrF", "chrf++": "chrF++"}

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "–": "--",
}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}
_LATEX |= {character: f"{{{character}}}" for character in "[*"}  # which a row's end would take


def systems_table(systems: Sequence[dict[str, Any]], lead: str = "bleu") -> list[list[str]]:
    """Each metric with its test. The `lead` comes first, with its interval."""
    p = "p / p_runs" if _has_runs(systems) else "p"
    keys = [key for key in dict.fromkeys([lead, *METRIC_NAMES]) if key in systems[0]]
    rows = [["System", *(cell for key in keys for cell in (METRIC_NAMES[key], p))]]
    rows[0].insert(2, "Interval")
    for system in systems:
        cells = [cell for key in keys for cell in (_score(system[key]), p_value(system[key]))]
        cells.insert(1, "{:.1f}–{:.1f}".format(*system[lead]["interval"]))
        rows.append([system["name"] + " (untuned)" * system.get("untuned", False), *cells])
    return rows


def legend(systems: Sequence[dict[str, Any]]) -> str:
    has_spread = any(system["bleu"]["spread"] is not None for system in systems)
    star = "A verdict, and a star, need two runs of each system or more: give --seeds 3, or in "
    star += "`compare` the runs' files with commas between."
    if _has_runs(systems):
        star = "p_runs is from Welch's test over the runs. * needs both below 0.05, p after Holm's."
    return (
        f"{'± is the standard deviation over runs. ' * has_spread}"
        "The interval is 95%, by bootstrap. p is from a paired permutation test against the first "
        f"row, before Holm's correction. {star}"
    )


def p_value(figures: dict[str, Any]) -> str:
    if figures["p"] is None:
        return ""
    return p_values(figures["p"], figures["p_runs"]) + ("*" if is_significant(figures) else " ")


def p_values(p: float, p_runs: float | None) -> str:
    return f"{max(p, 1e-4):.4f}" + ("" if p_runs is None else f" / {max(p_runs, 1e-3):.3f}")


def _has_runs(systems: Sequence[dict[str, Any]]) -> bool:
    return any(system["bleu"]["p_runs"] is not None for system in systems)


def as_text(rows: Rows) -> list[str]:
    return _tabulated(rows, "plain")


def as_markdown(rows: Rows) -> list[str]:
    escaped = [[re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", cell) for cell in row] for row in rows]
    return _tabulated(escaped, "pipe")


def as_latex(rows: Rows) -> list[str]:
    """The table with the rules of the booktabs package."""
    escaped = [[cell.translate(str.maketrans(_LATEX)) for cell in row] for row in rows]
    rules = iter([r"\toprule", r"\midrule", r"\bottomrule"])
    lines = _tabulated(escaped, "latex_raw")  # since tabulate's own escapes miss some characters
    return [next(rules) if line == r"\hline" else line for line in lines]


FORMATS: dict[str, Callable[[Rows], list[str]]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _score(figures: dict[str, Any]) -> str:
    spread = "" if figures["spread"] is None else f" ± {figures['spread']:.2f}"
    return f"{figures['score']:.2f}{spread}"


def _tabulated(rows: Rows, style: str) -> list[str]:
    """The table's lines. Cells stay text, and all columns but the first are set right."""
    sides = ["left", *["right"] * (len(rows[0]) - 1)]
    text = tabulate(
        rows, "firstrow", style, disable_numparse=True, colalign=sides, preserve_whitespace=True
    )
    return text.split("\n")
