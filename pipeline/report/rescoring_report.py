"""The report of `RescoreNbest`, and the parts of it that the other reports share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeline.report.page import NextSteps, Report, Results, Section, answer, shell_path
from pipeline.report.plots import Plot
from pipeline.report.tables import legend, p_values, systems_table


def make_report(results: Results) -> Report:
    work_dir = Path(results["settings"]["work_dir"])
    answers = [f"The new 1-best is in {work_dir / results['outputs'][0]}"]
    caveats = overlap_caveats(results)
    if steps := results["ablation"]:
        answers.insert(0, answer("Rescoring", steps[-2], steps[0]))
        caveats = rescoring_caveats(steps) + caveats
    source = " --source new.source" * bool(results["settings"]["dev_source"])
    command = (
        f"lopside nbest apply {shell_path(work_dir / results['rescorer'])} -i new.nbest{source}"
    )
    return Report(
        "n-best rescoring",
        answers,
        caveats,
        [ablation_section(results) if steps else _steps_section(results)],
        next_steps=NextSteps("To rescore more lists:", [command]),
    )


def overlap_caveats(results: Results) -> list[str]:
    if count := results["dropped_from_training"]:
        return [f"{count:,} training sentences were dropped, as they are in dev or test."]
    return []


def curves_plot(curves: dict[str, list[float]]) -> dict[str, Plot]:
    lines = {
        f"{name} (best {min(values):.1f})": [(k, v / values[0]) for k, v in enumerate(values, 1)]
        for name, values in curves.items()
    }
    return {"word-models": Plot("Pass", "Dev perplexity over the first", lines)} if lines else {}


def rescoring_caveats(steps: Sequence[dict[str, Any]]) -> list[str]:
    """A caveat if the last step before the oracle changed nothing."""
    if steps[-2]["bleu"]["runs"] != steps[0]["bleu"]["runs"]:
        return []
    return ["No step of rescoring helped on dev, so the decoder's own choices stand."]


def ablation_section(results: Results) -> Section:
    steps = results["ablation"]
    lead = results.get("metric", "bleu")
    rows = systems_table(steps, lead)
    cells = (p_values(s[lead]["p_of_step"], s[lead]["p_runs_of_step"]) for s in steps[1:])
    chosen = (_share(s["chosen"]) if s["chosen"] else "" for s in steps)
    columns = ["Chosen on dev", *chosen], ["p of step", "", *cells]
    for row, *added in zip(rows, *columns, strict=True):
        row[4:4] = added[::-1]
    if alone := results.get("alone"):
        row = systems_table([alone], lead)[1]
        rows.append([*row[:4], "", "", *row[4:]])
    notes = [
        legend(steps),
        "Each row adds to the one above, and is tuned again on dev. Retuning adds no model. A step "
        "that does not help on dev is skipped, and repeats the row above. The p of a step is "
        "against that row. The oracle chooses by the test references, so it is only a bound.",
        *["From retuning on, the lists also have the pooled decoders' hypotheses."]
        * results.get("is_pooled", False),
        *["The last row is the seq2seq model translating with no list."] * bool(alone),
    ]
    brief = [
        ["Step of rescoring", rows[0][1], *rows[0][4:6]],
        *([*r[:2], *r[4:6]] for r in rows[1:]),
    ]
    return Section(
        "Rescoring", notes, {"rescoring": rows}, curves_plot(results["perplexities"]), brief
    )


def _steps_section(results: Results) -> Section:
    rows = [[step, _share(runs)] for step, runs in results["chosen_on_dev"].items()]
    note = "With no test reference there are no scores. A step is chosen if it helps on dev."
    table = [["Step of rescoring", "Chosen on dev"], *rows]
    return Section("Rescoring", [note], {"rescoring": table}, curves_plot(results["perplexities"]))


def _share(runs: Sequence[bool]) -> str:
    return f"{sum(runs)} of {len(runs)}"
