"""What `lopside export` needs to know about a system: its manifest, and where its files are."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lopside.system import manifest as names
from lopside.system.manifest import Manifest, Rescoring
from rescoring.models.model_table import feature_names
from tasks.framework.stage import File, Stage
from tasks.stages.rescoring import Choose, PoolLists
from tasks.stages.translation import Decode, DecodeNextOrders, DecodeOrders, Tune
from third_party.engines.engine_table import ENGINES


def export_recipe(name: str, system: Tune, last: Stage) -> dict[str, Any]:
    """The recipe of a system whose test output `last` wrote. Paths start at the work directory."""
    decoders = {names.INI: system}
    decoders |= {f"pool-{k}/{names.INI}": other for k, other in enumerate(_pooled(last), 1)}
    files = {ini: decoder / names.INI for ini, decoder in decoders.items()}
    source = system.tables.source
    files |= {file: source.preprocessing / file for file in source.preprocessing.files}
    if reorderer := system.ordering or (source.orders and source.orders.model):
        files[names.REORDERER] = reorderer / "model"
    reordered = {ini: decoder.tables.source.orders is not None for ini, decoder in decoders.items()}
    engine = ENGINES.name_of(system.tables.engine)
    manifest = Manifest(name, engine, reordered.pop(names.INI), pooled=reordered)
    if isinstance(last, DecodeOrders):
        manifest = manifest._replace(source_orders=last.count)
        files[names.ORDER_WEIGHTS] = last / "weights"
    if isinstance(last, Choose):
        rescoring, more_files = _rescoring(last)
        manifest = manifest._replace(rescoring=rescoring)
        files = files | more_files
        if isinstance(next_orders := _decoded(last)[-1], DecodeNextOrders):
            manifest = manifest._replace(source_orders=next_orders.count)
    stages = [decoder.tables for decoder in decoders.values()]
    stages += [
        *filter(None, (system.language_model, system.second_model)),
        *(file.stage for file in files.values()),
    ]
    return {
        "system": manifest.as_json(),
        "files": {file: origin.in_work_dir for file, origin in files.items()},
        "stages": sorted({(stage / "").in_work_dir for stage in stages}),
    }


def _decoded(run: Choose) -> Sequence[Decode | DecodeNextOrders]:
    """The stages whose lists a run of rescoring takes, its own decoder's first."""
    stage = run.test.lists.nbest.stage
    return stage.decoded if isinstance(stage, PoolLists) else [stage]


def _pooled(last: Stage) -> list[Tune]:
    others = _decoded(last)[1:] if isinstance(last, Choose) else []
    return [stage.system for stage in others if isinstance(stage, Decode)]


def _rescoring(run: Choose) -> tuple[Rescoring, dict[str, File]]:
    rescore = run.test
    pairs = zip(feature_names(run.kinds), run.test.models, strict=True)
    files = {f"{name}.lop": model for name, model in pairs if isinstance(model, File)}
    expansion = asdict(rescore.expansion) if rescore.expansion else None
    size = _decoded(run)[0].nbest
    settings = Rescoring(size, list(files), expansion, run.left_out, rescore.ordering is not None)
    files[names.FINAL_WEIGHTS] = run.final("weights")
    if rescore.search:
        files[names.SEARCH_WEIGHTS] = rescore.search / "weights"
    return settings, files
