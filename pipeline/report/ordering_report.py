"""The report of `WordOrderingExperiment`: the tables and the figure of Hasler et al. (2017)."""

from typing import Any

from pipeline.report.page import SYNTHETIC, Report, Results, Section, answer
from pipeline.report.plots import Plot
from pipeline.report.rescoring_report import curves_plot, overlap_caveats
from pipeline.report.tables import p_value

_NOTE = (
    "BLEU on tokens. In brackets is p, from a paired permutation test against the table's first "
    "figure. Each model is trained once, so no figure has a star. A model named twice is an "
    "ensemble of two seeds. BOBYQA weighs the models of a mix, and under “tuned” also the unigram "
    "heuristic."
)


def make_report(results: Results) -> Report:
    tables = results["tables"]
    plots = _timing(tables) | curves_plot(results["perplexities"])
    sections = [*map(_section, tables), Section("Search time and learning", plots=plots)]
    first, *others = tables[0]["systems"]
    best = max(others, key=lambda system: system["bleu"]["score"])
    answers = [answer(f"At beam {tables[0]['beam']}, {best['name']}", best, first)]
    caveats = [SYNTHETIC] if results["synthetic"] else overlap_caveats(results)
    return Report("word ordering", answers, caveats, sections)


def _section(table: dict[str, Any]) -> Section:
    rows = {"Models": list(dict.fromkeys(system["heuristic"] for system in table["systems"]))}
    for system in table["systems"]:
        p = p_value(system["bleu"])
        cell = f"{system['bleu']['score']:.1f}" + (f" ({p})" if p else "")
        rows.setdefault(system["name"], []).append(cell)
    name = f"table-{table['table']}-beam-{table['beam']}"
    cells = [[k, *v] for k, v in rows.items()]
    return Section(f"Table {table['table']}, beam {table['beam']}", [_NOTE], {name: cells})


def _timing(tables: list[dict[str, Any]]) -> dict[str, Plot]:
    lines: dict[str, Any] = {}
    for table in sorted(tables, key=lambda table: table["beam"]):
        for system in table["systems"]:
            if system["is_timed"]:
                lines.setdefault(system["name"], []).append((table["beam"], system["seconds"]))
    return {"time-by-beam": Plot("Beam", "Seconds for the test set", lines, True)} if lines else {}
