"""Copy phrase-based systems into a folder of their own, in a form that loads at once."""

import glob
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mtcore.engine.ngram.arpa import load_arpa
from mtcore.engine.ngram.binary_model import save_binary_model
from mtcore.formats.moses_ini import System, write_ini
from mtcore.formats.table_index import write_indexed
from mtcore.io.binary_copy import BinaryCopy

_FILES = ("phrase_table", "reordering_table", "language_model", "second_model")
_SECOND = "monolingual"  # the folder of a second language model, whose file is named as the first's


def copy_systems(systems: Mapping[Path, System]) -> None:
    """Write each system as the ini that is its key, with the files that it names.

    A file is copied once, with any binary forms that it has, beside the first ini that needs it.
    """
    copies: dict[Path, Path] = {}
    for ini, system in systems.items():
        ini.parent.mkdir(exist_ok=True)
        is_binary = BinaryCopy.find(*system.tables) is not None
        for table in _uncopied(system.tables, copies):
            folder = copies.get(system.phrase_table.resolve(), ini).parent  # they go side by side
            copies[table] = folder / table.name
            if is_binary:
                _copy_with_binaries(table, folder)
            else:
                write_indexed(table, copies[table])
        for arpa in _uncopied(system.language_models.values(), copies):
            folder = ini.parent / _SECOND if arpa != system.language_model.resolve() else ini.parent
            folder.mkdir(exist_ok=True)
            copies[arpa] = folder / arpa.name
            if not _copy_with_binaries(arpa, folder):
                save_binary_model(copies[arpa], load_arpa(copies[arpa]))
        files = {name: file for name in _FILES if (file := getattr(system, name))}
        moved: dict[str, Any] = {name: copies[file.resolve()] for name, file in files.items()}
        write_ini(replace(system, **moved), ini)


def _uncopied(files: Iterable[Path], copies: Mapping[Path, Path]) -> list[Path]:
    return [file for file in map(Path.resolve, files) if file not in copies]


def _copy_with_binaries(file: Path, folder: Path) -> bool:
    """Whether it had any. Each engine keeps its own beside the file, under a further suffix."""
    binaries = list(file.parent.glob(f"{glob.escape(file.name)}.*"))
    for path in (file, *binaries):
        copy = shutil.copytree if path.is_dir() else shutil.copyfile
        copy(path, folder / path.name)
    return bool(binaries)
