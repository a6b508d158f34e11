"""The experiment's results: as data, as lines for the terminal, and as a page."""

from importlib.metadata import version
from typing import Any

import jinja2

from mtcore.reading import read_lines
from mtcore.text import read_sentences
from pipeline.console import format_table, systems_table
from pipeline.plan import Plan
from reorder.permutations import permute, read_orders

SYNTHETIC = (
    "The corpus is synthetic: these figures show that the tools work, not what real text gains."
)
_EXAMPLES = 20
_SIGNIFICANT = 0.05


def collect_results(plan: Plan) -> dict[str, Any]:
    comparison, root = plan.comparison, plan.space.folder
    stages, systems = comparison.ancestry(), comparison.read_json("systems.json")
    for system, (_, runs) in zip(systems, comparison.systems, strict=True):
        system["translations"] = [str(run.folder.relative_to(root) / "translation") for run in runs]
    reordering = None
    if plan.reorderer in stages:
        model = str(plan.reorderer.folder.relative_to(root) / "model")
        reordering = {"model": model, **plan.reorderer.read_json("record.json")}
    return {
        "id": comparison.name,
        "version": version("lopside"),
        "synthetic": not plan.settings.train,
        "systems": systems,
        "signatures": comparison.systems[0][1][0].read_json("signatures.json"),
        "reordering": reordering,
        "corpus": plan.corpus.read_json("corpus.json"),
        "examples": _examples(plan, systems, is_reordered=plan.orders in stages),
        "stages": [{"name": stage.name, **stage.read_json("stage.json")} for stage in stages],
        "settings": plan.settings.param_kwargs,
    }


def verdict(results: dict[str, Any]) -> list[str]:
    """A sentence on each system's BLEU against the baseline's."""
    baseline, *others = results["systems"]
    lines = []
    for system in others:
        gain, p = system["bleu"]["score"] - baseline["bleu"]["score"], system["bleu"]["p"]
        judgement = "significant" if p < _SIGNIFICANT else "not significant"
        lines.append(
            f"{system['name']} {'gains' if gain >= 0 else 'loses'} {abs(gain):.2f} BLEU "
            f"against {baseline['name']} ({judgement})."
        )
    return lines


def caveats(results: dict[str, Any]) -> list[str]:
    lines = [SYNTHETIC] if results["synthetic"] else []
    if results["reordering"] and results["reordering"]["dev"]["uncrossed"] <= 0:
        lines.append("On dev, the reordering model does no better than the unchanged order.")
    if len(results["systems"][0]["bleu"]["runs"]) == 1:
        lines.append(
            "One tuning run can move BLEU by a few tenths: use --seeds 3 before you publish."
        )
    return lines


def summary(results: dict[str, Any]) -> list[str]:
    return ["", *format_table(systems_table(results["systems"])), "", *caveats(results)]


def render_report(results: dict[str, Any]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    table = systems_table(results["systems"])
    return pages.get_template("report.html").render(
        results, table=table, verdict=verdict(results), caveats=caveats(results)
    )


def _examples(
    plan: Plan, systems: list[dict[str, Any]], is_reordered: bool
) -> list[dict[str, str]]:
    """The first test sentences, with each system's first run."""
    source = read_sentences(plan.corpus.folder / "test.source")
    columns = {"source": list(map(" ".join, source))}
    if is_reordered:
        orders = read_orders(plan.orders.folder / "test")
        columns["reordered"] = list(map(" ".join, permute(source, orders)))
    columns["reference"] = read_lines(plan.corpus.folder / "test.reference")
    for system in systems:
        columns[system["name"]] = read_lines(plan.space.folder / system["translations"][0])
    rows = range(min(_EXAMPLES, len(source)))
    return [{name: lines[row] for name, lines in columns.items()} for row in rows]
