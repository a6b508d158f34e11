"""Tables of results, for the terminal, for Markdown and for LaTeX. The first row is the heading."""

import re
from collections.abc import Callable, Sequence
from typing import Any

Rows = Sequence[Sequence[str]]

METRIC_NAMES = {"bleu": "BLEU", "ter": "TER", "chrf": "chrF"}
SIGNIFICANT = 0.05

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


def systems_table(systems: Sequence[dict[str, Any]]) -> list[list[str]]:
    rows = [["System", "BLEU", "Interval", "p", "TER", "p", "chrF", "p"]]
    for system in systems:
        cells = [
            cell for key in METRIC_NAMES for cell in (_score(system[key]), p_value(system[key]))
        ]
        cells.insert(1, "{:.1f}–{:.1f}".format(*system["bleu"]["interval"]))
        rows.append([system["name"], *cells])
    return rows


def legend(systems: Sequence[dict[str, Any]]) -> str:
    has_runs = any(system["bleu"]["spread"] is not None for system in systems)
    return (
        f"{'± is the standard deviation over runs. ' * has_runs}"
        "The interval is 95%, by bootstrap. p is from a paired permutation test against the first "
        "row, before Holm's correction. * marks p < 0.05 after it."
    )


def p_value(figures: dict[str, Any]) -> str:
    if figures["p"] is None:
        return ""
    return f"{max(figures['p'], 1e-4):.4f}{'*' if figures['p_adjusted'] < SIGNIFICANT else ' '}"


def as_text(rows: Rows) -> list[str]:
    return ["  ".join(row).rstrip() for row in _aligned(rows)]


def as_markdown(rows: Rows) -> list[str]:
    escaped = [[re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", cell) for cell in row] for row in rows]
    heading, *body = (f"| {' | '.join(row)} |" for row in _aligned(escaped))
    return [heading, f"|:--{'|--:' * (len(rows[0]) - 1)}|", *body]


def as_latex(rows: Rows) -> list[str]:
    """With the rules of the booktabs package."""
    escaped = [[cell.translate(str.maketrans(_LATEX)) for cell in row] for row in rows]
    heading, *body = (f"{' & '.join(row)} \\\\" for row in _aligned(escaped))
    opening = f"\\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return [opening, r"\toprule", heading, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]


FORMATS: dict[str, Callable[[Rows], list[str]]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _score(figures: dict[str, Any]) -> str:
    spread = "" if figures["spread"] is None else f" ± {figures['spread']:.2f}"
    return f"{figures['score']:.2f}{spread}"


def _aligned(rows: Rows) -> Rows:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows]
