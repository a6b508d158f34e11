"""What `FullExperiment` found: as data, and as the sections of its report."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtcore.formats.links import read_links
from pipeline.experiments import rescoring_experiment as shared
from pipeline.experiments.demo_corpus import SYNTHETIC
from pipeline.experiments.export_recipes import export_recipes
from pipeline.report.page import NextSteps, Report, Section, answer
from pipeline.report.plots import Plot
from pipeline.report.sentence_browser import gain_by_reordering, sentence_browser
from pipeline.report.tables import METRIC_NAMES, legend, systems_table
from reorder.permutations import identity, read_orders
from reorder.quality import Quality, order_quality
from reorder.reorderer import USEFUL_UNCROSSED
from tasks.evaluation_stages import Compare
from third_party.aligners.aligner_table import ALIGNERS

Results = dict[str, Any]

_MEASURED = ("gold", "gold, unchanged", "dev", "test", "test, unchanged")
_MSD = "MSD is the decoder's lexicalised reordering model, which a distance system lacks."


if TYPE_CHECKING:
    from pipeline.experiments.full_experiment import FullExperiment


def collect_results(experiment: "FullExperiment") -> Results:
    comparison, on_dev = experiment.comparison, experiment.on_dev.read_json("dev.json")
    return {
        "synthetic": not experiment.train,
        "systems": comparison.read_json("systems.json"),
        "signatures": comparison.systems[0][1][0].read_json("signatures.json"),
        "reordering": _reordering(experiment) if experiment.reorders else None,
        "ablation": shared.ablation_rows(experiment.ablation) if experiment.ablation else None,
        "alone": _last_row(experiment.alone),
        "after_rescoring": _last_row(experiment.after_rescoring),
        "perplexities": shared.learning_curves(comparison.ancestry),
        "corpus": experiment.corpus.read_json("corpus.json"),
        "dev_bleu": on_dev,
        "best_on_dev": max(on_dev, key=on_dev.get),
        "exports": export_recipes(experiment),
    }


def _last_row(comparison: Compare | None) -> Results | None:
    return comparison.read_json("systems.json")[-1] if comparison else None


def make_report(experiment: "FullExperiment", results: Results) -> Report:
    baseline, *rows = results["systems"]
    compared = zip(experiment.designs[1:], rows, strict=True)
    ranked = sorted(compared, key=lambda pair: pair[0].verdict_rank)
    answers = [answer(design.subject, row, baseline) for design, row in ranked]
    if reordered := results["after_rescoring"]:
        answers.append(answer("After rescoring, reordering", reordered, rows[-2]))
    signatures = (f"{METRIC_NAMES[key]}: {text}" for key, text in results["signatures"].items())
    notes = [
        legend(results["systems"]),
        "Scores are for the detokenised test set, and lower TER is better.",
        *[_MSD] * baseline["name"].endswith("-msd"),
        "BLEU on dev, in the first run: "
        + ", ".join(f"{name} {score:.2f}" for name, score in results["dev_bleu"].items()),
        *signatures,
    ]
    sections = [Section("Systems", notes, {"systems": systems_table(results["systems"])})]
    if experiment.reorders:
        first_pass = experiment.reorderer.trainer.first_pass
        sections += [_gain_section(experiment), _quality_section(results["reordering"], first_pass)]
    if experiment.ablation:
        sections.append(shared.ablation_section(results))
    return Report(
        " to ".join(code or "an unnamed language" for code in results["corpus"]["languages"]),
        answers or [f"The baseline scores {baseline['bleu']['score']:.2f} BLEU."],
        _caveats(results),
        sections,
        sentence_browser(experiment) if experiment.reorders else None,
        [_corpus_section(results["corpus"])],
        _systems_by_stage(experiment),
        _next_steps(experiment.work_dir, results) if results["exports"] else None,
    )


def _next_steps(work_dir: str, results: Results) -> NextSteps:
    folder = shlex.quote(str(Path(work_dir).expanduser()))
    note = f"To translate new text with {results['best_on_dev']}, which is best on dev:"
    commands = f"export {folder} -o system", "translate --system system < new.txt > translated.txt"
    return NextSteps(note, [f"lopside {command}" for command in commands])


def _systems_by_stage(experiment: "FullExperiment") -> dict[str, str]:
    systems, users = experiment.comparison.systems, defaultdict[str, list[str]](list)
    for name, runs in systems:
        for stage in {stage.name for run in runs for stage in run.ancestry}:
            users[stage].append(name)
    everywhere = [stage for stage, names in users.items() if len(names) == len(systems)]
    return {stage: "all" if stage in everywhere else ", ".join(users[stage]) for stage in users}


def _reordering(experiment: "FullExperiment") -> Results:
    links = read_links(experiment.test_links.folder / "test.links")
    orders = read_orders(experiment.orders.folder / "test")
    by_gold = experiment.by_gold.read_json("gold.json") if experiment.by_gold else {}
    return (
        experiment.reorderer.read_json("record.json")
        | by_gold
        | {
            "test aligner": ALIGNERS.name_of(experiment.labeller),
            "model": f"stages/{experiment.reorderer.name}/model",
            "test": order_quality(orders, links)._asdict(),
            "test, unchanged": order_quality(identity(orders.lengths), links)._asdict(),
        }
    )


def _caveats(results: Results) -> list[str]:
    lines = [SYNTHETIC] if results["synthetic"] else []
    if results["reordering"] and results["reordering"]["dev"]["uncrossed"] < USEFUL_UNCROSSED:
        lines.append("On dev, the reordering model does little better than the unchanged order.")
    if results["ablation"]:
        lines += shared.rescoring_caveats(results["ablation"])
    if untuned := [system["name"] for system in results["systems"] if system["untuned"]]:
        problem = f"Untuned, since nothing beat the start weights on dev: {', '.join(untuned)}"
        lines.append(f"{problem}. Give a larger dev set, or more tuning_iterations.")
    return lines + _overlap_caveats(results["corpus"])


def _overlap_caveats(corpus: Results) -> list[str]:
    dropped = sum(corpus["dropped"].get(f"source is in {split}", 0) for split in ("dev", "test"))
    counts = {
        "training pairs were dropped, since their source is in dev or test": dropped,
        "test references occur in train": corpus["shared"]["test references that occur in train"],
        "test sources occur in dev": corpus["shared"]["test sources that occur in dev"],
    }
    found = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return [f"{found}."] if found else []


def _gain_section(experiment: "FullExperiment") -> Section:
    gains = gain_by_reordering(experiment)
    plot = Plot("Word pairs swapped in a sentence, at most", "BLEU gained", gains)
    note = "The gain if only sentences with up to so many swaps take the system's translation."
    return Section("Gain by amount of reordering", [note], plots={"gain-by-reordering": plot})


def _quality_section(record: Results, first_pass: int) -> Section:
    rows = [["Split", *map(str.capitalize, Quality._fields)]]
    for split in filter(record.__contains__, _MEASURED):
        rows.append([split, *(f"{value:.1f}" for value in record[split].values())])
    curve = [(number, dev["uncrossed"]) for number, dev in enumerate(record["passes"], first_pass)]
    plot = Plot("Pass", "Crossings removed on dev, %", {"before calibration": curve})
    notes = ["Percentages. Uncrossed is the net share of crossing word pairs removed."]
    if "gold" in record:
        notes.append("The gold rows are measured by the links that you gave. Trust them most.")
    if aligner := record.get("gold links"):
        notes.append(
            f"Against those links, the aligner has an error rate of {aligner['aer']:.1f}, with "
            f"precision {aligner['precision']:.1f} and recall {aligner['recall']:.1f}."
        )
    notes.append(
        f"The test links are model-labelled, by the {record['test aligner']} aligner, for this "
        "page alone. Automatic links miss many long moves, so these rows understate them."
        + " To measure by people's links, give --gold."
        * ("gold" not in record)
    )
    return Section("Reordering quality", notes, {"reordering": rows}, {"reordering": plot})


def _corpus_section(corpus: Results) -> Section:
    counts = {"read for training": corpus["read"]}
    counts |= {f"dropped: {reason}": count for reason, count in corpus["dropped"].items()}
    counts |= {f"used for {split}": count for split, count in corpus["pairs"].items()}
    counts |= corpus["shared"]
    notes = [f"The {side} is {decision}." for side, decision in corpus["text"].items()]
    rows = [["Pairs", "Count"], *([name, f"{count:,}"] for name, count in counts.items())]
    return Section("Corpus", notes, {"corpus": rows})
