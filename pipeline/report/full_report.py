"""The report of `FullExperiment`, from its results and the files that they name."""

from operator import itemgetter
from pathlib import Path

from pipeline.report.corpus_report import (
    corpus_section,
    curve_sections,
    in_plain_words,
    overlap_caveats,
    spelling_caveats,
)
from pipeline.report.page import SYNTHETIC, NextSteps, Report, Results, Section, answer, shell_path
from pipeline.report.plots import Plot
from pipeline.report.rescoring_report import ablation_section, rescoring_caveats
from pipeline.report.sentence_browser import gain_by_reordering, sentence_browser
from pipeline.report.tables import METRIC_NAMES, legend, systems_table
from reorder.quality import Quality
from reorder.reorderer import USEFUL_UNCROSSED

_MEASURED = ("gold", "gold, unchanged", "dev", "test", "test, unchanged")
_MSD = "MSD is the decoder's lexicalised reordering model, which a distance system lacks."


def make_report(results: Results, folder: Path) -> Report:
    sections = [_systems_section(results)]
    if results["reordering"]:
        sections += [_gain_section(results, folder), _quality_section(results["reordering"])]
    if results["ablation"]:
        sections.append(ablation_section(results))
    return Report(
        " to ".join(code or "an unnamed language" for code in results["corpus"]["languages"]),
        _answers(results) + in_plain_words(results),
        _caveats(results),
        sections,
        sentence_browser(results, folder) if results["reordering"] else None,
        [*curve_sections(results), corpus_section(results)],
        _systems_by_stage(results),
        _next_steps(results) if results["exports"] else None,
    )


def _answers(results: Results) -> list[str]:
    metric = results["metric"]
    final = results["final"]
    systems = {row["name"]: row for row in results["systems"]}
    baseline, *rows = results["systems"][: -1 if final else None]
    ranked = sorted(rows, key=itemgetter("verdict_rank"))
    answers = [answer(row["subject"], row, baseline, metric) for row in ranked]
    if not answers:
        answers = [f"The baseline scores {baseline[metric]['score']:.2f} {METRIC_NAMES[metric]}."]
    if reordered := results["after_rescoring"]:
        subject = "After rescoring, reordering" + " with pooling" * results["is_pooled"]
        answers.append(answer(subject, reordered, rows[-2], metric))
    if final:
        subject = systems[final["name"]]["subject"]
        answers.append(answer(subject, final, systems[results["best_on_dev"]], metric))
    return answers


def _systems_section(results: Results) -> Section:
    systems = results["systems"]
    metric = results["metric"]
    lengths = ["Length", *(f"{system['chrf']['length']:.2f}" for system in systems)]
    table = [
        [*row, cell] for row, cell in zip(systems_table(systems, metric), lengths, strict=True)
    ]
    notes = [
        legend(systems),
        "Scores are for the detokenised test set, and lower TER is better. Length is the output's "
        "characters over the reference's, spaces apart.",
        *[_MSD] * systems[0]["name"].endswith("-msd"),
        f"{METRIC_NAMES[metric]} on dev, in the first run: {_listed(results[f'dev_{metric}'])}",
    ]
    if trials := results["subword_trials"]:
        scores = {f"{n} pieces" if int(n) else "words": s for n, s in trials[metric].items()}
        used = f"{results['subwords']} pieces" if results["subwords"] else "whole words"
        notes.append(f"The systems use {used}. The baseline on dev: {_listed(scores)}")
    notes += [f"{METRIC_NAMES[key]}: {text}" for key, text in results["signatures"].items()]
    return Section("Systems", notes, {"systems": table})


def _listed(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {score:.2f}" for name, score in scores.items())


def _next_steps(results: Results) -> NextSteps:
    folder = shell_path(results["settings"]["work_dir"])
    again = " and was then trained on it too" * bool(results["final"])
    note = f"To translate new text with {results['best_on_dev']}, which is best on dev{again}:"
    commands = f"export {folder} -o system", "translate --system system < new.txt > translated.txt"
    return NextSteps(note, [f"lopside {command}" for command in commands])


def _systems_by_stage(results: Results) -> dict[str, str]:
    return {
        stage: "all" if len(names) == len(results["systems"]) else ", ".join(names)
        for stage, names in results["systems_by_stage"].items()
    }


def _caveats(results: Results) -> list[str]:
    lines = [SYNTHETIC] if results["synthetic"] else []
    if results["reordering"] and results["reordering"]["dev"]["uncrossed"] < USEFUL_UNCROSSED:
        lines.append("On dev, the reordering model does little better than the unchanged order.")
    if results["ablation"]:
        lines += rescoring_caveats(results["ablation"])
    if results["settings"]["monolingual"] and not results["monolingual"]:
        lines.append(
            "No system used the monolingual text. With your own engine, only rescoring can."
        )
    if untuned := [system["name"] for system in results["systems"] if system["untuned"]]:
        problem = f"Untuned, since nothing beat the start weights on dev: {', '.join(untuned)}"
        lines.append(f"{problem}. Give a larger dev set, or more tuning_iterations.")
    return lines + spelling_caveats(results) + overlap_caveats(results["corpus"])


def _gain_section(results: Results, folder: Path) -> Section:
    gains = gain_by_reordering(results, folder)
    plot = Plot("Word pairs swapped in a sentence, at most", "BLEU gained", gains)
    note = "The gain if only sentences with up to so many swaps take the system's translation."
    return Section("Gain by amount of reordering", [note], plots={"gain-by-reordering": plot})


def _quality_section(record: Results) -> Section:
    rows = [["Split", *map(str.capitalize, Quality._fields)]]
    for split in filter(record.__contains__, _MEASURED):
        rows.append([split, *(f"{value:.1f}" for value in record[split].values())])
    passes = enumerate(record["passes"], record["first pass"])
    curve = [(number, dev["uncrossed"]) for number, dev in passes]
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
