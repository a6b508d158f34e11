"""What the stages of a `Plan` found, as the content of `results.json`."""

from collections import defaultdict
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
from tasks.stages.evaluation import Compare
from tasks.stages.reordering import LARGEST_SHOWN
from tasks.stages.rescoring import PoolLists
from third_party.aligners.aligner_table import ALIGNERS


def collect_results(plan: Plan) -> dict[str, Any]:
    rows = plan.comparison.read_json("systems.json")
    on_dev = plan.on_dev.read_json("dev.json")
    ablation, alone, after_rescoring = plan.rescoring or (None, None, None)
    return {
        "systems": [row | _design(system) for row, system in zip(rows, plan.systems, strict=True)],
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
        "dev_bleu": on_dev,
        "best_on_dev": max(on_dev, key=on_dev.get),
        "exports": {
            design.name: export_recipe(design.name, decoder, runs[0].output_file.stage)
            for design, runs, decoder in plan.systems
            if decoder
        },
        "systems_by_stage": _systems_by_stage(plan),
    }


def _design(system: System) -> dict[str, Any]:
    keys = "subject", "verdict_rank", "uses_reorderer"
    return {key: getattr(system.design, key) for key in keys}


def _last_row(comparison: Compare | None) -> dict[str, Any] | None:
    return comparison.read_json("systems.json")[-1] if comparison else None


def _reordering(study: ReorderingStudy) -> dict[str, Any]:
    reorderer = study.orders.model
    links = read_links(study.test_links.folder / "test.links")
    orders = read_orders(study.orders.folder / "test")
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
    files = {name: plan.corpus / f"test.{name}" for name in ("source", "target", "reference")}
    files["orders"] = study.orders / "test"
    files["links"] = study.test_links / "test.links"
    files["matrices"] = study.matrices / "matrices.npy"
    paths = {name: file.in_work_dir for name, file in files.items()}
    return paths | {"longest_with_matrix": LARGEST_SHOWN}


def _systems_by_stage(plan: Plan) -> dict[str, list[str]]:
    users = defaultdict[str, list[str]](list)
    for design, runs, _ in plan.systems:
        for stage in dict.fromkeys(stage.name for run in runs for stage in run.ancestry):
            users[stage].append(design.name)
    return dict(users)
