"""A model file that holds what some large text files hold, in a form that needs no parsing.

It lies beside the first of them, and is passed over once any of them has changed.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.io.model_file import ModelFile, checksum_of, is_safetensors


def copy_path(original: Path) -> Path:
    return original.with_name(f"{original.name}.lop")


def save_copy(copy: ModelFile, originals: Sequence[Path]) -> None:
    checksums = {file.name: checksum_of(file) for file in originals}
    replace(copy, header=copy.header | {"originals": checksums}).save(copy_path(originals[0]))


def binary_form(files: Sequence[Path], kind: str) -> ModelFile | None:
    """The first file if it is a model file, or else any whole and current copy of them all."""
    if is_safetensors(files[0]):
        return ModelFile.load(files[0], [kind])
    with suppress(LopsideError):
        copy = ModelFile.load(copy_path(files[0]), [kind])
        if all(copy.header["originals"].get(file.name) == checksum_of(file) for file in files):
            return copy
    return None
