"""What `lopside export` needs to know about a system: its manifest, and where its files are."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.experiments.system_stages import PhraseBasedStages
from tasks.export import manifest as names
from tasks.export.manifest import Manifest, Rescoring
from tasks.framework.stage import File, Stage
from tasks.rescoring_stages import Rerank
from tasks.translation_stages import DecodeOrders, Tune
from third_party.engines.engine_table import ENGINES

if TYPE_CHECKING:
    from pipeline.experiments.full_experiment import FullExperiment


def export_recipes(experiment: "FullExperiment") -> dict[str, Any]:
    """For the first run of each phrase-based system."""
    stages, seed = experiment.system_stages, experiment.seed
    if not isinstance(stages, PhraseBasedStages):
        return {}
    return {
        d.name: _recipe(d.name, stages.tuned(d, seed), stages.output(d, seed, "test").stage)
        for d in experiment.designs
    }


def _recipe(name: str, system: Tune, last: Stage) -> dict[str, Any]:
    """`last` is the stage that wrote the test output. Paths start at the work directory."""
    source, files = system.tables.source, {names.INI: system / names.INI}
    preprocessing = source.preprocessing
    files |= {file: preprocessing / file for file in preprocessing.files}
    if reorderer := system.ordering or (source.orders and source.orders.model):
        files[names.REORDERER] = reorderer / "model"
    engine, is_reordered = ENGINES.name_of(system.tables.engine), source.orders is not None
    manifest = Manifest(name, engine, is_reordered)
    if isinstance(last, DecodeOrders):
        manifest = manifest._replace(source_orders=last.count)
        files[names.ORDER_WEIGHTS] = last / "weights"
    if isinstance(last, Rerank):
        rescoring, more_files = _rescoring(last)
        manifest, files = manifest._replace(rescoring=rescoring), files | more_files
    stages = [system.tables, system.language_model, *(file.stage for file in files.values())]
    return {
        "system": manifest.as_json(),
        "files": {file: _inside(origin.path, system) for file, origin in files.items()},
        "stages": sorted({_inside(stage.folder, system) for stage in stages}),
    }


def _rescoring(run: Rerank) -> tuple[Rescoring, dict[str, File]]:
    rescore, pairs = run.test, zip(run.kinds, run.test.models, strict=True)
    files = {f"{kind}.lop": model for kind, model in pairs if isinstance(model, File)}
    expansion = asdict(rescore.expansion) if rescore.expansion else None
    settings = Rescoring(rescore.lists.nbest.stage.nbest, list(files), expansion, run.left_out)
    files[names.FINAL_WEIGHTS] = run.final("weights")
    if rescore.search:
        files[names.SEARCH_WEIGHTS] = rescore.search / "weights"
    return settings, files


def _inside(path: Path, stage: Stage) -> str:
    return str(path.relative_to(stage.workspace.folder))
