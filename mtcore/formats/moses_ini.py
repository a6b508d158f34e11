"""A phrase-based system as a `moses.ini` describes it: model files, weights and search limits."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, line_error
from mtcore.formats.weights import Weights, format_weights, read_weights, sectioned_lines
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

# Features go by the names that train-model.perl gives them.
REORDERING = "LexicalReordering0"
DISTORTION = "Distortion0"
LANGUAGE_MODEL = "LM0"
SECOND_MODEL = "LM1"
WORD_PENALTY = "WordPenalty0"
PHRASE_PENALTY = "PhrasePenalty0"
TRANSLATION = "TranslationModel0"
UNKNOWN_PENALTY = "UnknownWordPenalty0"
LINEAR_ORDERING = "LinearOrdering0"

START_WEIGHTS: Weights = {
    REORDERING: (0.3,) * 6,
    DISTORTION: (0.3,),
    LANGUAGE_MODEL: (0.5,),
    WORD_PENALTY: (-1.0,),
    PHRASE_PENALTY: (0.2,),
    TRANSLATION: (0.2,) * 4,
    UNKNOWN_PENALTY: (1.0,),
}

_KINDS = {
    REORDERING: "LexicalReordering",
    DISTORTION: "Distortion",
    LANGUAGE_MODEL: "KENLM",
    SECOND_MODEL: "KENLM",
    WORD_PENALTY: "WordPenalty",
    PHRASE_PENALTY: "PhrasePenalty",
    TRANSLATION: "PhraseDictionaryMemory",
    UNKNOWN_PENALTY: "UnknownWordPenalty",
    LINEAR_ORDERING: "LinearOrdering",
}
_MSD = "wbe-msd-bidirectional-fe-allff"
_USED_ARGUMENTS = {"name", "path", "num-features", "table-limit"}
_IGNORED_ARGUMENTS = {"order", "lazyken", "load", "tuneable"}
_FIXED_ARGUMENTS = {"factor": "0", "input-factor": "0", "output-factor": "0", "type": _MSD}
_FIXED_SECTIONS = {
    "input-factors": ("0",),
    "output-factors": ("0",),
    "inputtype": ("0",),
    "mapping": ("0 T 0", "T 0"),
    "search-algorithm": ("0", "1"),
}
_LIMITS = {
    "distortion-limit": "distortion_limit",
    "stack": "stack_size",
    "cube-pruning-pop-limit": "pop_limit",
}
_IGNORED_SECTIONS = {"threads", "v", "verbose"}
_EARLY = "early-distortion-cost"
_MAX_BEAM = 100_000


@dataclass(frozen=True)
class System:
    phrase_table: Path
    language_model: Path
    reordering_table: Path | None
    weights: Weights
    distortion_limit: int = 6
    table_limit: int = 20
    stack_size: int = 200
    pop_limit: int | None = None
    """The most hypotheses to score for a stack. None is Moses' slow, default search."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The user's own names for features."""
    second_model: Path | None = None
    """Another language model, with a weight of its own."""
    early_distortion: bool = False
    """Whether the search foresees the costs of reordering, such as the jump back to a gap."""

    @property
    def language_models(self) -> dict[str, Path]:
        """The file of each, by its feature."""
        second = {SECOND_MODEL: self.second_model} if self.second_model else {}
        return {LANGUAGE_MODEL: self.language_model, **second}

    @property
    def tables(self) -> list[Path]:
        return list(filter(None, (self.phrase_table, self.reordering_table)))


def write_ini(system: System, path: Path, relative: bool = True) -> None:
    """Write a file that Moses runs. With `relative` paths it runs from the file's folder."""

    def where(file: Path) -> str:
        return f"path={os.path.relpath(file, path.parent) if relative else file}"

    factors = "input-factor=0 output-factor=0"
    arguments = {name: f"factor=0 {where(file)}" for name, file in system.language_models.items()}
    table = f"num-features={len(system.weights[TRANSLATION])} {where(system.phrase_table)}"
    arguments[TRANSLATION] = f"{table} {factors} table-limit={system.table_limit}"
    if system.reordering_table:
        table = where(system.reordering_table)
        arguments[REORDERING] = f"num-features=6 type={_MSD} {factors} {table}"
    sections = {
        "input-factors": ["0"],
        "mapping": ["0 T 0"],
        "distortion-limit": [str(system.distortion_limit)],
        "stack": [str(system.stack_size)],
    }
    if system.pop_limit:
        sections |= {"search-algorithm": ["1"], "cube-pruning-pop-limit": [str(system.pop_limit)]}
    if system.early_distortion:
        sections[_EARLY] = ["1"]
    sections["feature"] = [
        f"{kind} name={name} {arguments.get(name, '')}".rstrip()
        for name, kind in _KINDS.items()
        if name in system.weights
    ]
    sections["weight"] = format_weights(system.weights)
    text = [line for name, lines in sections.items() for line in (f"[{name}]", *lines, "")]
    write_lines(path, text)


def read_ini(path: Path) -> System:
    """Read a system, and report any feature or setting that the built-in decoder lacks."""
    features: dict[str, dict[str, str]] = {}
    limits: dict[str, Any] = {"distortion_limit": -1}
    for section, number, line in sectioned_lines(read_lines(path)):
        try:
            if section == "feature" and line:
                features |= _parse_feature(line, features)
            elif section in _LIMITS and line:
                lowest = -1 if section == "distortion-limit" else 1
                limits[_LIMITS[section]] = _parse_limit(section, line, lowest)
            elif section == _EARLY:
                limits |= {"early_distortion": line.lower() in ("1", "true")} if line else {}
            elif section not in ("feature", "weight", *_LIMITS, *_IGNORED_SECTIONS):
                _check_setting(section, line)
            if section == "search-algorithm" and line == "1":
                limits.setdefault("pop_limit", 1000)
        except ValueError as error:
            raise line_error(path, number, str(error)) from None
    for name in (TRANSLATION, LANGUAGE_MODEL):
        if name not in features:
            problem = f"{path} has no {_KINDS[name]} feature"
            raise LopsideError(f"{problem}. Give a phrase-based moses.ini.")
    return System(
        _locate(path, features[TRANSLATION]),
        _locate(path, features[LANGUAGE_MODEL]),
        _locate(path, features[REORDERING]) if REORDERING in features else None,
        _weights_of(path, features),
        table_limit=int(features[TRANSLATION].get("table-limit", 20)),
        labels={name: args["name"] for name, args in features.items() if args["name"] != name},
        second_model=_locate(path, features[SECOND_MODEL]) if SECOND_MODEL in features else None,
        **limits,
    )


def _unsupported(what: str) -> ValueError:
    return ValueError(f"the built-in decoder has no {what}. Decode this system with Moses.")


def _check_setting(section: str, line: str) -> None:
    if not section:
        raise ValueError("expected a [section]. Give a moses.ini.")
    if section not in _FIXED_SECTIONS or line not in ("", *_FIXED_SECTIONS[section]):
        raise _unsupported(f"[{section}] {line}".rstrip())


def _parse_limit(name: str, text: str, lowest: int) -> int:
    if not (text.removeprefix("-").isdecimal() and lowest <= int(text) <= _MAX_BEAM):
        raise ValueError(f"{name} is {text!r}. Give a whole number from {lowest} to {_MAX_BEAM}.")
    return int(text)


def _parse_feature(line: str, earlier: Mapping[str, object]) -> dict[str, dict[str, str]]:
    kind, *fields = line.split()
    names = [name for name in _KINDS if _KINDS[name] == kind]
    if not names:
        raise _unsupported(f"feature {kind}")
    taken = sum(name in earlier for name in names)
    if taken == len(names):
        raise _unsupported(f"{'second' if taken == 1 else 'third'} {kind}")
    arguments = {"name": f"{kind}{taken}"}
    for key, _, value in (text.partition("=") for text in fields):
        is_msd = f"wbe-{value}".removesuffix("-allff") + "-allff" == _MSD
        is_supported = is_msd or value == _FIXED_ARGUMENTS.get(key)
        if key not in _USED_ARGUMENTS | _IGNORED_ARGUMENTS and not is_supported:
            raise _unsupported(f"{kind} with {key}={value}")
        if key in ("table-limit", "num-features"):
            _parse_limit(key, value, 0)
        arguments[key] = value
    return {names[taken]: arguments}


def _locate(ini: Path, arguments: Mapping[str, str]) -> Path:
    """The path of a file that the ini names.

    Like Moses, try a `.gz` suffix too. A relative path may start at the ini's folder.
    """
    name = arguments.get("path", "")
    for file in (base / f"{name}{end}" for base in (ini.parent, Path()) for end in ("", ".gz")):
        if os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises on an over-long name)
            return file
    raise LopsideError(f"{ini}: {arguments['name']} has no file at {name!r}. Correct its path=.")


def _weights_of(path: Path, features: Mapping[str, Mapping[str, str]]) -> Weights:
    listed = read_weights(path)
    weights = {}
    for name, arguments in features.items():
        size = len(START_WEIGHTS.get(name, [0]))
        if name == TRANSLATION:
            size = int(arguments.get("num-features", size))
        weights[name] = listed.get(arguments["name"], (1.0,) if name == UNKNOWN_PENALTY else ())
        if len(weights[name]) != size or not size:
            problem = f"{arguments['name']} has {len(weights[name])} weights but {size} scores"
            raise LopsideError(f"{path}: {problem}. Correct its line under [weight].")
    return weights
