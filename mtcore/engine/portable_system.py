"""Copy a phrase-based system into a folder of its own, in a form that loads at once."""

import glob
import shutil
from dataclasses import replace
from pathlib import Path

from mtcore.engine.ngram.arpa import load_arpa
from mtcore.engine.ngram.binary_model import save_binary_model
from mtcore.formats.moses_ini import System, write_ini
from mtcore.formats.table_index import write_indexed
from mtcore.io.binary_copy import BinaryCopy


def copy_system(system: System, ini: Path) -> None:
    """Write `ini`, and beside it the files that it names, with any binary forms that they have."""
    folder = ini.parent
    tables = list(filter(None, (system.phrase_table, system.reordering_table)))
    is_binary = BinaryCopy.find(*tables) is not None
    for table in tables:
        if is_binary:
            _copy_with_binaries(table, folder)
        else:
            write_indexed(table, folder / table.name)
    arpa = folder / system.language_model.name
    if not _copy_with_binaries(system.language_model, folder):
        save_binary_model(arpa, load_arpa(arpa))
    moved = replace(
        system,
        phrase_table=folder / system.phrase_table.name,
        reordering_table=system.reordering_table and folder / system.reordering_table.name,
        language_model=arpa,
    )
    write_ini(moved, ini)


def _copy_with_binaries(file: Path, folder: Path) -> bool:
    """Whether it had any. Each engine keeps its own beside the file, under a further suffix."""
    binaries = list(file.parent.glob(f"{glob.escape(file.name)}.*"))
    for path in (file, *binaries):
        copy = shutil.copytree if path.is_dir() else shutil.copyfile
        copy(path, folder / path.name)
    return bool(binaries)
