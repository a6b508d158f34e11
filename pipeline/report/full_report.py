"""What the experiment found: as data, and as the sections of its report."""

from collections import defaultdict
from typing import Any

from mtcore.formats.links import read_links
from pipeline.experiments.demo_corpus import SYNTHETIC
from pipeline.experiments.full_plan import Stages
from pipeline.experiments.shared_rescoring import (
    ablation_section,
    learning_curves,
    rescoring_caveats,
)
from pipeline.report.page import Report, Section, answer
from pipeline.report.plots import Plot
from pipeline.report.sentence_browser import gain_by_reordering, sentence_browser
from pipeline.report.tables import METRIC_NAMES, legend, systems_table
from reorder.permutations import identity, read_orders
from reorder.quality import Quality, order_quality
from reorder.reorderer import USEFUL_UNCROSSED

Results = dict[str, Any]

_SUBJECTS = {
    "reordered-msd": "Reordering",
    "rescored": "Reordering with rescoring",
    "lop-feature": "The reordering model inside the decoder (lop-feature)",
    "reordered-distance": "Reordering in place of MSD (reordered-distance)",
    "original-distance": "Dropping MSD (original-distance)",
}


def collect_results(plan: Stages) -> Results:
    comparison = plan.comparison
    return {
        "synthetic": not plan.settings.train,
        "systems": comparison.read_json("systems.json"),
        "signatures": comparison.systems[0][1][0].read_json("signatures.json"),
        "reordering": _reordering(plan) if plan.reorders else None,
        "ablation": plan.ablation.read_json("systems.json") if plan.ablation else None,
        "perplexities": learning_curves(comparison.ancestry),
        "corpus": plan.corpus.read_json("corpus.json"),
    }


def make_report(plan: Stages, results: Results) -> Report:
    baseline, named = results["systems"][0], {one["name"]: one for one in results["systems"]}
    answers = [answer(s, named[name], baseline) for name, s in _SUBJECTS.items() if name in named]
    signatures = (f"{METRIC_NAMES[key]}: {text}" for key, text in results["signatures"].items())
    notes = [
        legend(results["systems"]),
        "Scores are for the detokenised test set, and lower TER is better. MSD is the decoder's "
        "lexicalised reordering model, and a distance system has only its distance penalty.",
        *signatures,
    ]
    sections = [Section("Systems", notes, {"systems": systems_table(results["systems"])})]
    if plan.reorders:
        first_pass = int(plan.settings.scorer != "paper")  # which also reports its log-odds start
        sections += [_gain_section(plan), _quality_section(results["reordering"], first_pass)]
    if plan.ablation:
        sections.append(ablation_section(results))
    return Report(
        f"{plan.settings.source_lang} to {plan.settings.target_lang}",
        answers or [f"The baseline scores {baseline['bleu']['score']:.2f} BLEU."],
        _caveats(results),
        sections,
        sentence_browser(plan) if plan.reorders else None,
        [_corpus_section(results["corpus"])],
        _served(plan),
    )


def _served(plan: Stages) -> dict[str, str]:
    systems, users = plan.comparison.systems, defaultdict[str, list[str]](list)
    for name, runs in systems:
        for stage in {stage.name for run in runs for stage in run.ancestry}:
            users[stage].append(name)
    return {
        stage: "all" if len(names) == len(systems) else ", ".join(names)
        for stage, names in users.items()
    }


def _reordering(plan: Stages) -> Results:
    links = read_links(plan.test_links.folder / "test.links")
    orders = read_orders(plan.orders.folder / "test")
    return plan.reorderer.read_json("record.json") | {
        "model": f"stages/{plan.reorderer.name}/model",
        "test": order_quality(orders, links)._asdict(),
        "test, unchanged": order_quality(identity(orders.lengths), links)._asdict(),
    }


def _caveats(results: Results) -> list[str]:
    lines = [SYNTHETIC] if results["synthetic"] else []
    if results["reordering"] and results["reordering"]["dev"]["uncrossed"] < USEFUL_UNCROSSED:
        lines.append("On dev, the reordering model does little better than the unchanged order.")
    if results["ablation"]:
        lines += rescoring_caveats(results["ablation"])
    if len(results["systems"][0]["bleu"]["runs"]) == 1:
        lines.append(
            "One tuning run can move BLEU by a few tenths: use --seeds 3 before you publish."
        )
    return lines


def _gain_section(plan: Stages) -> Section:
    plot = Plot(
        "Word pairs swapped in a sentence, at most", "BLEU gained", gain_by_reordering(plan)
    )
    note = "The gain if only sentences with up to so many swaps take the system's translation."
    return Section("Gain by amount of reordering", [note], plots={"gain-by-reordering": plot})


def _quality_section(record: Results, first_pass: int) -> Section:
    rows = [["Split", *map(str.capitalize, Quality._fields)]]
    for split in ("dev", "test", "test, unchanged"):
        rows.append([split, *(f"{value:.1f}" for value in record[split].values())])
    curve = [(number, one["uncrossed"]) for number, one in enumerate(record["passes"], first_pass)]
    plot = Plot("Pass", "Crossings removed on dev, %", {"before calibration": curve})
    note = (
        "Percentages. Uncrossed is the net share of crossing word pairs removed. The test links "
        "are model-labelled, for this page alone. Automatic links miss many long moves."
    )
    return Section("Reordering quality", [note], {"reordering": rows}, {"reordering": plot})


def _corpus_section(corpus: Results) -> Section:
    counts = {"read for training": corpus["read"]}
    counts |= {f"dropped: {reason}": count for reason, count in corpus["dropped"].items()}
    counts |= {f"used for {split}": count for split, count in corpus["pairs"].items()}
    rows = [["Pairs", "Count"], *([name, f"{count:,}"] for name, count in counts.items())]
    return Section("Corpus", tables={"corpus": rows})
