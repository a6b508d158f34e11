"""What `lopside export` needs to know about a system: its manifest, and where its files are."""

from dataclasses import asdict
from typing import Any

from lopside.system import manifest as names
from lopside.system.manifest import Manifest, Rescoring
from tasks.framework.stage import File, Stage
from tasks.stages.rescoring import Choose
from tasks.stages.translation import DecodeOrders, Tune
from third_party.engines.engine_table import ENGINES


def export_recipe(name: str, system: Tune, last: Stage) -> dict[str, Any]:
    """The recipe of a system whose test output `last` wrote. Paths start at the work directory."""
    source = system.tables.source
    files = {names.INI: system / names.INI}
    preprocessing = source.preprocessing
    files |= {file: preprocessing / file for file in preprocessing.files}
    if reorderer := system.ordering or (source.orders and source.orders.model):
        files[names.REORDERER] = reorderer / "model"
    engine = ENGINES.name_of(system.tables.engine)
    is_reordered = source.orders is not None
    manifest = Manifest(name, engine, is_reordered)
    if isinstance(last, DecodeOrders):
        manifest = manifest._replace(source_orders=last.count)
        files[names.ORDER_WEIGHTS] = last / "weights"
    if isinstance(last, Choose):
        rescoring, more_files = _rescoring(last)
        manifest = manifest._replace(rescoring=rescoring)
        files = files | more_files
    stages = [system.tables, system.language_model, *(file.stage for file in files.values())]
    return {
        "system": manifest.as_json(),
        "files": {file: origin.in_work_dir for file, origin in files.items()},
        "stages": sorted({(stage / "").in_work_dir for stage in stages}),
    }


def _rescoring(run: Choose) -> tuple[Rescoring, dict[str, File]]:
    rescore = run.test
    pairs = zip(run.kinds, run.test.models, strict=True)
    files = {f"{kind}.lop": model for kind, model in pairs if isinstance(model, File)}
    expansion = asdict(rescore.expansion) if rescore.expansion else None
    settings = Rescoring(rescore.lists.nbest.stage.nbest, list(files), expansion, run.left_out)
    files[names.FINAL_WEIGHTS] = run.final("weights")
    if rescore.search:
        files[names.SEARCH_WEIGHTS] = rescore.search / "weights"
    return settings, files
