"""Open an exported system's decoders. A model that several of them use is in memory once."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lopside.system.format_1 import format_1_models
from lopside.system.manifest import MANIFEST, Manifest
from mtcore.engine.decoder.decoder import decoding
from mtcore.engine.decoder.decoder_models import DecoderModels, open_table
from mtcore.engine.engine_protocol import Decoding, PhraseBasedEngine
from mtcore.engine.ngram.binary_model import load_language_model
from mtcore.engine.phrases.text_table import TextTable
from mtcore.errors import LopsideError
from mtcore.formats.moses_ini import LINEAR_ORDERING
from mtcore.formats.phrase_table import PhraseTable
from third_party.engines.engine_table import ENGINES
from third_party.preparation import Preparation


class OpenDecoder(NamedTuple):
    """A running decoder, with how its text is cut, and what it needs of the reorderer."""

    decode: Decoding
    table: PhraseTable
    source: Preparation
    target: Preparation
    reads_reordered: bool
    reads_matrices: bool


def open_decoders(manifest: Manifest, folder: Path) -> list[OpenDecoder]:
    """The decoders, the system's own first."""
    engine = None if manifest.engine == "builtin" else _outside_engine(manifest, folder)
    open_model = cache(load_language_model)
    tables: dict[tuple[Path, ...], PhraseTable] = {}
    decoders = []
    for ini, system in manifest.systems(folder).items():
        models = format_1_models(system) if manifest.format_1 else None
        key = tuple(dict.fromkeys(map(Path.resolve, system.tables)))
        table = tables[key] = models.table if models else tables.get(key) or open_table(system)
        if engine:
            decode = engine.start(system, 1)
        else:
            files = map(Path.resolve, system.language_models.values())
            decode = decoding(system, models or DecoderModels(table, list(map(open_model, files))))
        if isinstance(table, TextTable):
            decode = _while_unchanged(decode, folder / MANIFEST)
        source, target = (manifest.preparation(folder, side, ini) for side in ("source", "target"))
        needs = manifest.decoders[ini], LINEAR_ORDERING in system.weights
        decoders.append(OpenDecoder(decode, table, source, target, *needs))
    return decoders


def _outside_engine(manifest: Manifest, folder: Path) -> PhraseBasedEngine:
    engine = ENGINES.from_options(manifest._asdict())
    if not isinstance(engine, PhraseBasedEngine):
        raise LopsideError(f"{folder} is no phrase-based system. Export it again.")
    return engine


def _while_unchanged(decode: Decoding, manifest: Path) -> Callable[..., Any]:
    """A decoder that reads its files for each input, and so must stop once they are replaced."""
    opened = manifest.read_bytes()

    def checked(*arguments: Any) -> Any:
        if not manifest.is_file() or manifest.read_bytes() != opened:
            raise LopsideError(f"{manifest.parent} has changed since it was opened. Open it again.")
        return decode(*arguments)

    return checked
