"""Copy one system out of a work directory, by the recipe in its results."""

import shutil
from pathlib import Path

from lopside.system.manifest import MANIFEST, Manifest, Rescoring
from mtcore.engine.portable_system import copy_systems
from mtcore.errors import LopsideError, log
from mtcore.formats.moses_ini import read_ini
from mtcore.io.writing import staged
from rescoring.rescorer import RESCORER
from tasks.framework.work_directory import Workspace, best_system, is_stage_whole, read_results

_RERUN = "Run the experiment's command again, which reuses what is there"


def export_system(work_dir: Path, folder: Path, name: str | None = None) -> None:
    """Export the first run of the named system, or of the best."""
    results = read_results(work_dir)
    if "exports" not in results:
        raise LopsideError(f"The results in {work_dir} do not say how to export. {_RERUN}.")
    if not results["exports"]:
        problem = "Only a phrase-based system can be exported"
        remedy = "For your own engine, reorder its input with `lopside apply`"
        raise LopsideError(f"{problem}. {remedy}, as docs/engines.md shows.")
    name = name or best_system(results)
    if name not in results["exports"]:
        names = ", ".join(results["exports"])
        raise LopsideError(f"{work_dir} has no system {name!r}. Choose from {names}.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        what = "an exported system" if (folder / MANIFEST).exists() else "something else"
        raise LopsideError(f"{folder} holds {what}. Remove it, or name another output.")
    recipe = results["exports"][name]
    manifest = Manifest.from_json(recipe["system"])
    with Workspace(work_dir).hold(), staged(folder) as draft:
        if damaged := [stage for stage in recipe["stages"] if not is_stage_whole(work_dir / stage)]:
            raise LopsideError(f"{work_dir / damaged[0]} is missing or damaged. {_RERUN}.")
        draft.mkdir()
        files = {file: work_dir / origin for file, origin in recipe["files"].items()}
        if rescoring := manifest.rescoring:
            rescoring.rescorer(files).save(draft / RESCORER)
            files = {file: origin for file, origin in files.items() if file not in rescoring.parts}
            manifest = manifest._replace(
                rescoring=Rescoring(rescoring.nbest, reads_matrices=rescoring.reads_matrices)
            )
        copy_systems({draft / ini: read_ini(files.pop(ini)) for ini in manifest.decoders})
        for file, origin in files.items():
            shutil.copyfile(origin, draft / file)
        manifest.save(draft)
    log.info("Exported %s to %s", name, folder)
