"""Copy one system out of a work directory, by the recipe in its results."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from lopside.system.manifest import INI, MANIFEST, Manifest, Rescoring
from mtcore.engine.portable_system import copy_systems
from mtcore.errors import LopsideError, log
from mtcore.formats.moses_ini import LINEAR_ORDERING, read_ini
from mtcore.io.writing import drafts_of, staged
from rescoring.models.model_files import link_to
from rescoring.rescorer import RESCORER
from tasks.framework.work_directory import (
    Workspace,
    best_system,
    is_stage_whole,
    read_results,
    remove,
)

_RERUN = "Run the experiment's command again, which reuses what is there"
_DRAFT = "system"


def export_system(
    work_dir: Path, folder: Path, name: str | None = None, for_moses: bool = False
) -> None:
    """Export the first run of the named system, or of the best."""
    recipe = _recipe(work_dir, name)
    manifest = Manifest.from_json(recipe["system"])
    # In a work directory that cannot be written to, nothing can be cleaned either.
    lock = Workspace(work_dir).hold() if os.access(work_dir / "locks", os.W_OK) else nullcontext()
    with lock, _filled(folder) as draft:
        if damaged := [stage for stage in recipe["stages"] if not is_stage_whole(work_dir / stage)]:
            raise LopsideError(f"{work_dir / damaged[0]} is missing or damaged. {_RERUN}.")
        files = {file: work_dir / origin for file, origin in recipe["files"].items()}
        systems = {draft / ini: read_ini(files.pop(ini)) for ini in manifest.decoders}
        if for_moses and LINEAR_ORDERING in systems[draft / INI].weights:
            problem = f"Moses lacks the LinearOrdering feature of {manifest.name}"
            raise LopsideError(f"{problem}. Name another --system, or leave out --moses.")
        copies = copy_systems(systems, as_text=for_moses or manifest.engine != "builtin")
        if rescoring := manifest.rescoring:
            _save_rescorer(rescoring, files, copies, draft)
            files = {file: origin for file, origin in files.items() if file not in rescoring.parts}
            whole = Rescoring(rescoring.nbest, reads_matrices=rescoring.reads_matrices)
            manifest = manifest._replace(rescoring=whole)
        for file, origin in files.items():
            shutil.copyfile(origin, draft / file)
        manifest.save(draft)
    log.info("Exported %s to %s", manifest.name, folder)


def _recipe(work_dir: Path, name: str | None) -> dict[str, Any]:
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
    return results["exports"][name]


@contextmanager
def _filled(folder: Path) -> Iterator[Path]:
    """A draft whose files fill the folder at the end. An empty one is not replaced."""
    target = folder / _DRAFT if folder.is_dir() else folder
    for leftover in (*drafts_of(folder.resolve()), *drafts_of(folder / _DRAFT)):
        remove(leftover)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        what = "an exported system" if (folder / MANIFEST).exists() else "something else"
        raise LopsideError(f"{folder} holds {what}. Remove it, or name another output.")
    with staged(target) as draft:
        draft.mkdir()
        yield draft
    if target != folder:
        for path in sorted(target.iterdir(), key=lambda path: path.name == MANIFEST):
            path.rename(folder / path.name)
        target.rmdir()


def _save_rescorer(
    rescoring: Rescoring, files: dict[str, Path], copies: dict[Path, Path], folder: Path
) -> None:
    """Write the rescorer, which only names a language model that lies beside it."""
    file = rescoring.rescorer(files).as_file()
    shared = (copies.get(files[name].resolve()) for name in rescoring.models or ())
    parts = [
        link_to(copy.name) if copy and copy.parent == folder else part
        for part, copy in zip(file.parts, shared, strict=True)
    ]
    replace(file, parts=parts).save(folder / RESCORER)
