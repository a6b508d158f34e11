"""What the stages of a `Plan` found, as the content of `results.json`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mtcore.formats.links import read_links
from pipeline.experiments.full.export_recipes import export_recipe
from pipeline.experiments.full.plan import Plan, ReorderingStudy, System
from pipeline.experiments.rescoring_results import (
    ablation_rows,
    learning_curves,
    monolingual_counts,
)
from reorder.permutations import identity, read_orders
from reorder.quality import order_quality
from tasks.stages.corpus import LINES
from tasks.stages.evaluation import Compare
from tasks.stages.links import DropMismatched
from tasks.stages.reordering import LARGEST_SHOWN
from tasks.stages.rescoring import PoolLists
from third_party.aligners.aligner_table import ALIGNERS


def collect_results(plan: Plan) -> dict[str, Any]:
    rows = plan.comparison.read_json("systems.json")
    systems = list(plan.systems)
    if final := plan.final:
        rows.append(_last_row(final.against_baseline))
        systems.append(final.system)
    on_dev = plan.on_dev.read_json("dev.json")
    ablation, alone, after_rescoring = plan.rescoring or (None, None, None)
    return {
        "systems": [row | _design(system) for row, system in zip(rows, systems, strict=True)],
        "signatures": plan.systems[0].runs[0].read_json("signatures.json"),
        "reordering": _reordering(plan.reordering) if plan.reordering else None,
        "test_set": _test_set(plan, plan.reordering) if plan.reordering else None,
        "ablation": ablation_rows(ablation) if ablation else None,
        "alone": _last_row(alone),
        "after_rescoring": _last_row(after_rescoring),
        "perplexities": learning_curves(plan.comparison.ancestry),
        "corpus": plan.corpus.read_json("corpus.json"),
        "is_pooled": any(isinstance(stage, PoolLists) for stage in plan.comparison.ancestry),
        "monolingual": monolingual_counts(plan.comparison.ancestry),
        "metric": on_dev["metric"],
        "subwords": plan.systems[0].runs[0].preprocessing.pieces,
        "subword_trials": plan.subword_trials and plan.subword_trials.read_json("dev.json"),
        "learning_curve": plan.learning_curve and plan.learning_curve.read_json("dev.json")["chrf"],
        "mismatched": _mismatched(plan.systems[0]),
        "words_found": _words_found(final.system if final else _best(plan)),
        "dev_bleu": on_dev["bleu"],
        "dev_chrf": on_dev["chrf"],
        "best_on_dev": on_dev["best"],
        "final": _last_row(final and final.against_first),
        "exports": {
            design.name: export_recipe(design.name, decoder, runs[0].output_file.stage)
            for design, runs, decoder in systems
            if decoder
        },
        "systems_by_stage": _systems_by_stage(systems),
    }


def _best(plan: Plan) -> System:
    return next(system for system in plan.systems if system.design.name == plan.on_dev.best)


def _words_found(system: System) -> float:
    """The share of the test references' tokens that the system's first run wrote."""
    _, expected, matched, *_ = system.runs[0].statistics()["bleu"].sum(axis=0).tolist()
    return matched / max(expected, 1)


def _mismatched(system: System) -> int:
    """How many training pairs give the system no phrase."""
    stages = (stage for stage in system.runs[0].ancestry if isinstance(stage, DropMismatched))
    own = (s for s in stages if s.aligned.target.preprocessing == system.runs[0].preprocessing)
    return next((stage.read_json("dropped.json") for stage in own), 0)


def _design(system: System) -> dict[str, Any]:
    keys = "subject", "verdict_rank", "uses_reorderer"
    return {key: getattr(system.design, key) for key in keys}


def _last_row(comparison: Compare | None) -> dict[str, Any] | None:
    return comparison.read_json("systems.json")[-1] if comparison else None


def _reordering(study: ReorderingStudy) -> dict[str, Any]:
    reorderer = study.orders.model
    links = read_links(study.test_links.folder / "test.links")
    orders = read_orders(study.orders.folder / LINES)
    return {
        **reorderer.read_json("record.json"),
        **(study.by_gold.read_json("gold.json") if study.by_gold else {}),
        "first pass": reorderer.trainer.first_pass,
        "test aligner": ALIGNERS.name_of(study.test_links.aligner),
        "model": (reorderer / "model").in_work_dir,
        "test": order_quality(orders, links)._asdict(),
        "test, unchanged": order_quality(identity(orders.lengths), links)._asdict(),
    }


def _test_set(plan: Plan, study: ReorderingStudy) -> dict[str, Any]:
    """The files from which the report shows single sentences."""
    files = {name: plan.corpus / f"{LINES}.{name}" for name in ("source", "target", "reference")}
    files["orders"] = study.orders / LINES
    files["links"] = study.test_links / "test.links"
    files["matrices"] = study.matrices / "matrices.npy"
    paths = {name: file.in_work_dir for name, file in files.items()}
    return paths | {"longest_with_matrix": LARGEST_SHOWN}


def _systems_by_stage(systems: Sequence[System]) -> dict[str, list[str]]:
    users = defaultdict[str, list[str]](list)
    for design, runs, _ in systems:
        for stage in dict.fromkeys(stage.name for run in runs for stage in run.ancestry):
            users[stage].append(design.name)
    return dict(users)
