"""How Numba kernels are compiled. All are cached on disk and release the GIL.

Numba notices a change only in a kernel's own file, though it compiles in whatever the kernel calls.
So each module's cache is in a folder that is named by its source, and by that of all it imports.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from ((?:mtcore|reorder|rescoring)[\w.]*) import (.*)", re.MULTILINE)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that may allocate arrays."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    source = Path(function.__code__.co_filename)
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = str(Path(users_folder or source.parent / "__pycache__", fingerprint(source)))
    try:
        return cast(Function, njit(**options, cache=True)(function))
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return cast(Function, njit(**options)(function))
    finally:
        config.CACHE_DIR = users_folder


def inline_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and inline it into its callers.

    It does no reference counting, which would otherwise cost more than the work of a small
    function that takes a tuple of arrays.
    """
    return kernel(function, _nrt=False, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and whose sums may be reordered for SIMD."""
    return kernel(function, _nrt=False, fastmath=True)


@cache
def fingerprint(module: Path) -> str:
    """A hash of a module's source, and of Lopside's modules that it imports, however indirectly."""
    source = module.read_bytes()
    digest = hashlib.sha256(source)
    for package, names in _IMPORT.findall(source):
        base = _ROOT.joinpath(*package.decode().split("."))
        candidates = [base, *(base / name.decode() for name in re.findall(rb"\w+", names))]
        for path in (candidate.with_suffix(".py") for candidate in candidates):
            if path.is_file():
                digest.update(fingerprint(path).encode())
    return digest.hexdigest()[:12]
