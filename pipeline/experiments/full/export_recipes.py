"""What `lopside export` needs to know about a system: its manifest, and where its files are."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lopside.system import manifest as names
from lopside.system.manifest import Manifest, Rescoring
from rescoring.models.model_table import feature_names
from tasks.framework.stage import File, Stage
from tasks.stages.corpus import RULES
from tasks.stages.decoding import Decode, DecodeNextOrders, DecodeOrders, DecodeOrdersAgain
from tasks.stages.rescoring import Choose, ChooseAgain, Expand, PoolLists
from tasks.stages.translation import DecoderSystem
from third_party.engines.engine_table import ENGINES


def export_recipe(name: str, system: DecoderSystem, last: Stage) -> dict[str, Any]:
    """The recipe of a system whose test output `last` wrote. Paths start at the work directory."""
    decoded = _decoded(last.test) if isinstance(last, Choose | ChooseAgain) else []
    pooled = [stage.system for stage in decoded[1:] if isinstance(stage, Decode)]
    decoders = {"": system} | {f"pool-{k}/": other for k, other in enumerate(pooled, 1)}
    source = system.parts.tables.source
    files = {}
    reordered = {}
    for folder, decoder in decoders.items():
        files[folder + names.INI] = decoder / names.INI
        reordered[folder + names.INI] = decoder.parts.tables.source.orders is not None
        text = decoder.parts.tables.source.preprocessing
        if not folder or text != source.preprocessing:
            files |= {folder + file: text / file for file in text.files}
    files[names.RULES] = source.preprocessing.corpus / RULES[bool(source.with_dev)]
    if reorderer := system.parts.ordering or (source.orders and source.orders.model):
        files[names.REORDERER] = reorderer / "model"
    engine = ENGINES.name_of(system.parts.tables.engine)
    manifest = Manifest(name, engine, reordered.pop(names.INI), pooled=reordered)
    if isinstance(last, DecodeOrders | DecodeOrdersAgain):
        manifest = manifest._replace(source_orders=last.count)
        files[names.ORDER_WEIGHTS] = last / "weights"
    if isinstance(last, Choose | ChooseAgain):
        choice = last.choice if isinstance(last, ChooseAgain) else last
        rescoring, more_files = _rescoring(choice, last.test)
        manifest = manifest._replace(rescoring=rescoring)
        files |= more_files
        if isinstance(decoded[-1], DecodeNextOrders):
            manifest = manifest._replace(source_orders=decoded[-1].count)
    parts = [decoder.parts for decoder in decoders.values()]
    stages = [stage for part in parts for stage in (part.tables, *part.language_models)]
    stages += [file.stage for file in files.values()]
    return {
        "system": manifest.as_json(),
        "files": {file: origin.in_work_dir for file, origin in files.items()},
        "stages": sorted({(stage / "").in_work_dir for stage in stages}),
    }


def _decoded(expanded: Expand) -> Sequence[Decode | DecodeNextOrders]:
    """The stages whose lists a run of rescoring takes, its own decoder's first."""
    stage = expanded.lists.nbest.stage
    return stage.decoded if isinstance(stage, PoolLists) else [stage]


def _rescoring(run: Choose, rescore: Expand) -> tuple[Rescoring, dict[str, File]]:
    pairs = zip(feature_names(run.kinds), rescore.models, strict=True)
    files = {f"{name}.lop": model for name, model in pairs if isinstance(model, File)}
    expansion = asdict(rescore.expansion) if rescore.expansion else None
    size = _decoded(rescore)[0].nbest
    settings = Rescoring(size, list(files), expansion, run.left_out, rescore.ordering is not None)
    files[names.FINAL_WEIGHTS] = run.final("weights")
    if rescore.search:
        files[names.SEARCH_WEIGHTS] = rescore.search / "weights"
    return settings, files
