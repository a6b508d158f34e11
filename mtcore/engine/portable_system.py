"""Copy phrase-based systems into a folder of their own, in a form that loads at once."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mtcore.engine.decoder.decoder_models import open_table
from mtcore.engine.ngram.binary_model import load_language_model, packed
from mtcore.engine.phrases.binary_table import BinaryTable
from mtcore.formats.moses_ini import System, write_ini
from mtcore.formats.table_index import write_indexed
from mtcore.io.binary_copy import copy_path

_TABLES = "phrases.lop"
_MODELS = ("lm.lop", "second-lm.lop")
_FILES = ("phrase_table", "reordering_table", "language_model", "second_model")
_SECOND = "monolingual"  # the folder of a second language model, whose file is named as the first's


def copy_systems(systems: Mapping[Path, System], as_text: bool) -> dict[Path, Path]:
    """Write each system as the ini that is its key, and return where each of its files went.

    A file is written once, beside the first ini that needs it: as text for Moses, or as arrays.
    """
    copies: dict[Path, Path] = {}
    for ini, system in systems.items():
        ini.parent.mkdir(exist_ok=True)
        sharing = (other for other in systems.values() if _share_tables(system, other))
        fullest = max(sharing, key=lambda other: len(other.tables))
        if system.phrase_table.resolve() not in copies:
            copies |= (_copy_tables if as_text else _pack_tables)(fullest, ini.parent)
        for number, arpa in enumerate(map(Path.resolve, system.language_models.values())):
            if arpa not in copies:
                copies[arpa] = (_copy_model if as_text else _pack_model)(arpa, number, ini.parent)
        files = {name: file for name in _FILES if (file := getattr(system, name))}
        moved: dict[str, Any] = {name: copies[file.resolve()] for name, file in files.items()}
        write_ini(replace(system, **moved), ini)
    return copies


def _share_tables(system: System, other: System) -> bool:
    return system.phrase_table.samefile(other.phrase_table)


def _pack_tables(system: System, folder: Path) -> dict[Path, Path]:
    table = open_table(system)
    (table if isinstance(table, BinaryTable) else table.in_binary()).as_file().save(
        folder / _TABLES
    )
    return {file.resolve(): folder / _TABLES for file in system.tables}


def _pack_model(arpa: Path, number: int, folder: Path) -> Path:
    packed(load_language_model(arpa)).save(folder / _MODELS[number])
    return folder / _MODELS[number]


def _copy_tables(system: System, folder: Path) -> dict[Path, Path]:
    """Tables with a binary copy stay as they are, since it knows them by their bytes."""
    is_copied = copy_path(system.phrase_table).exists()
    for table in system.tables:
        if is_copied:
            _copy_with_binaries(table, folder)
        else:
            write_indexed(table, folder / table.name)
    return {table.resolve(): folder / table.name for table in system.tables}


def _copy_model(arpa: Path, number: int, folder: Path) -> Path:
    folder = folder / _SECOND if number else folder
    folder.mkdir(exist_ok=True)
    _copy_with_binaries(arpa, folder)
    return folder / arpa.name


def _copy_with_binaries(file: Path, folder: Path) -> None:
    """Each engine keeps its own beside the file, under a further suffix."""
    for path in file.parent.iterdir():
        if path.name.startswith(file.name) and path.is_file():
            shutil.copyfile(path, folder / path.name)
