"""A split of a corpus as parallel columns, which are cleaned and sampled together."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.formats.bitext import Languages, read_bitext
from mtcore.formats.links import check_links, parse_links, read_user_links
from mtcore.formats.treebank import read_tags
from mtcore.io.locations import SplitFiles
from mtcore.io.writing import write_lines
from mtcore.settings import Settings, setting
from mtcore.text import tokens
from mtcore.text.tokens import MAX_TOKENS, Sentence

Tokenizer = Callable[[str], Sentence]

_MAX_LENGTH_RATIO = 9


class Pair(NamedTuple):
    source: Sentence
    target: Sentence
    reference: str  # the target line as it came
    links: str | None
    tags: Sentence | None


class Cleaning(Settings):
    max_length: int = setting(80, "drop longer training pairs", low=1, high=MAX_TOKENS)
    max_pairs: int = setting(0, "use only the first pairs; 0 for all")
    held_out: int = setting(1000, "size of a dev or test set drawn from train", low=1)


def split_escaped(line: str) -> Sentence:
    """The tokens of text that is already tokenised, and perhaps escaped for Moses."""
    return tokens.split_tokens(tokens.unescape(line))


def read_split(
    files: SplitFiles,
    tokenizers: Sequence[Tokenizer],
    encoding: str,
    languages: Languages = (None, None),
) -> list[Pair]:
    source_path = files.source.fetch()
    lines = read_bitext(
        source_path, files.target.fetch() if files.target else None, encoding, languages
    )
    if not lines[0]:
        raise LopsideError(f"{files.source.address} is empty. Check the path.")
    source, target = map(tokens.split_lines, lines, tokenizers)
    links = tags = None
    if files.links:
        links = read_user_links(path := files.links.fetch(), encoding, files.one_based, source)
        check_links(parse_links(links, path), path, source_path, source, target)
    if files.tags:
        tags = read_tags(path := files.tags.fetch(), encoding)
        tokens.check_lengths(tags, path, list(map(len, source)), source_path)
    absent = [None] * len(source)
    return list(map(Pair, source, target, lines[1], links or absent, tags or absent))


def clean(pairs: Sequence[Pair], limits: Cleaning) -> tuple[list[Pair], Counter[str]]:
    """The pairs that are fit to train on, and how many others went for each reason."""
    kept, dropped = list[Pair](), Counter[str]()
    for pair in pairs:
        shorter, longer = sorted((len(pair.source), len(pair.target)))
        if shorter == 0:
            dropped["empty side"] += 1
        elif longer > limits.max_length:
            dropped["too long"] += 1
        elif longer > _MAX_LENGTH_RATIO * shorter:
            dropped["mismatched lengths"] += 1
        elif 0 < limits.max_pairs <= len(kept):
            dropped["beyond max_pairs"] += 1
        else:
            kept.append(pair)
    for reason, count in dropped.items():
        log.info("Dropped %d training pairs: %s", count, reason)
    if not kept:
        problem = f"No training pair is left ({dict(dropped)})"
        raise LopsideError(f"{problem}. Check the files and limits.")
    return kept, dropped


def draw_split(pairs: Sequence[Pair], count: int) -> tuple[list[Pair], list[Pair]]:
    """A dev or test set drawn from the pairs whose source occurs only once, and all the others."""
    occurrences = Counter(tuple(pair.source) for pair in pairs)
    unique = [k for k, pair in enumerate(pairs) if occurrences[tuple(pair.source)] == 1]
    if len(unique) < 2 * count:
        problem = f"Cannot hold out {count} of {len(unique)} distinct pairs"
        raise LopsideError(f"{problem}. Give --dev and --test, or a smaller --held-out.")
    chosen = set(np.random.default_rng(0).choice(unique, count, replace=False).tolist())
    return [pairs[k] for k in sorted(chosen)], [p for k, p in enumerate(pairs) if k not in chosen]


def write_split(pairs: Sequence[Pair], prefix: Path) -> None:
    """A file `prefix.column` for each column that the pairs have."""
    for name, column in zip(Pair._fields, zip(*pairs, strict=True), strict=True):
        if column[0] is not None:
            lines = (cell if isinstance(cell, str) else " ".join(cell) for cell in column)
            write_lines(prefix.with_suffix(f".{name}"), lines)
