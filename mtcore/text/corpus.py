"""A split of a corpus as parallel columns, which are cleaned and sampled together."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, count, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.io.writing import write_lines
from mtcore.settings import Settings, setting
from mtcore.text.subword_marks import CONTINUES, WORD_START
from mtcore.text.tokens import MAX_TOKENS, Sentence, normal_form

_MAX_LENGTH_RATIO = 9
_DOTTED_AND_DOTLESS = str.maketrans({"ı": "i", "\N{COMBINING DOT ABOVE}": None})


class Pair(NamedTuple):
    source: Sentence
    targets: Sequence[Sentence]  # one for each reference
    references: Sequence[str]  # the same, as they came
    links: str | None
    tags: Sentence | None
    line: str = ""  # the source, as it came


class Cleaning(Settings):
    max_length: int = setting(80, "drop longer training pairs", low=1, high=MAX_TOKENS)
    max_pairs: int = setting(0, "use only the first pairs; 0 for all")
    held_out: int = setting(1000, "size of a dev or test set drawn from train", low=1)


def sentence_key(words: Sentence) -> str:
    """What is the same for all the spellings of a sentence that a system could take for one."""
    key = normal_form("".join(words).replace(CONTINUES, "").replace(WORD_START, ""))
    return key if key.isascii() else key.translate(_DOTTED_AND_DOTLESS)


def clean(pairs: Sequence[Pair], limits: Cleaning) -> tuple[list[Pair], Counter[str]]:
    """The pairs that are fit to train on, and how many others went for each reason."""
    kept = list[Pair]()
    dropped = Counter[str]()
    for pair in pairs:
        if fault := _fault_of(pair, limits):
            dropped[fault] += 1
        elif 0 < limits.max_pairs <= len(kept):
            dropped["beyond max_pairs"] += 1
        else:
            kept.append(pair)
    return kept, dropped


def _fault_of(pair: Pair, limits: Cleaning) -> str | None:
    shorter, longer = sorted((len(pair.source), len(pair.targets[0])))
    if shorter == 0:
        return "empty side"
    if longer > limits.max_length:
        return "too long"
    return "mismatched lengths" if longer > _MAX_LENGTH_RATIO * shorter else None


def dev_rows_to_train_on(splits: dict[str, list[Pair]], limits: Cleaning) -> list[int]:
    """The dev pairs that may join train: those that are clean, and have no source of `test`."""
    tested = {sentence_key(pair.source) for pair in splits["test"]}
    return [
        row
        for row, pair in enumerate(splits["dev"])
        if not _fault_of(pair, limits) and sentence_key(pair.source) not in tested
    ]


def not_scored(pairs: Iterable[Pair], splits: dict[str, list[Pair]]) -> list[Pair]:
    """The pairs that have no source of `dev` or `test`."""
    scored = {sentence_key(pair.source) for name in ("dev", "test") for pair in splits[name]}
    return [pair for pair in pairs if sentence_key(pair.source) not in scored]


class HeldOut(NamedTuple):
    splits: dict[str, list[Pair]]
    dropped: Counter[str]
    """How many training pairs went for each reason."""


def separate_splits(given: dict[str, list[Pair]], limits: Cleaning) -> HeldOut:
    """A clean `train` that has no source of `dev` or `test`. Either is drawn if it is not given."""
    train, dropped = clean(given["train"], limits)
    splits = dict(given)
    keys = [sentence_key(pair.source) for pair in train]
    taken = set[str]()
    for name in sorted(("dev", "test"), key=lambda name: name not in given):
        if name not in given:
            splits[name] = [train[row] for row in _draw(keys, taken, limits.held_out)]
            dropped[f"held out as {name}"] = len(splits[name])
        new = {sentence_key(pair.source) for pair in splits[name]} - taken
        copies = sum(key in new for key in keys) - dropped[f"held out as {name}"]
        dropped += Counter({f"source is in {name}": copies})
        taken |= new
    splits["train"] = [pair for pair, key in zip(train, keys, strict=True) if key not in taken]
    for reason, number in dropped.items():
        log.info("Dropped %d training pairs: %s", number, reason)
    if not splits["train"]:
        problem = f"No training pair is left ({dict(dropped)})"
        raise LopsideError(f"{problem}. Check the files and limits.")
    return HeldOut(splits, dropped)


def _draw(keys: Sequence[str], taken: Collection[str], size: int) -> list[int]:
    """Random rows, of which each is the first with its key."""
    firsts = {key: row for row, key in reversed(list(enumerate(keys))) if key not in taken}
    if len(firsts) < 2 * size:
        problem = f"Cannot hold out {size} of {len(firsts)} distinct pairs"
        raise LopsideError(f"{problem}. Give --dev and --test, or a smaller --held-out.")
    rows = np.random.default_rng(0).choice(sorted(firsts.values()), size, replace=False)
    return sorted(rows.tolist())


def count_overlaps(splits: dict[str, list[Pair]]) -> dict[str, int]:
    """The sentences that splits still share, which may flatter a score."""
    seen = {sentence_key(pair.targets[0]) for pair in splits["train"]}
    counts = {
        f"{name} references that occur in train": sum(
            not seen.isdisjoint(map(sentence_key, pair.targets)) for pair in splits[name]
        )
        for name in ("dev", "test")
    }
    tuned_on = {sentence_key(pair.source) for pair in splits["dev"] if pair.source}
    in_dev = sum(sentence_key(pair.source) in tuned_on for pair in splits["test"])
    return counts | {"test sources that occur in dev": in_dev}


def unseen_share(sentences: Iterable[Sentence], known: Iterable[Sentence]) -> float:
    """The share of the words with letters that `known` lacks, in any letter case."""
    seen = {word.casefold() for word in set(chain.from_iterable(known))}
    words = [word for word in chain.from_iterable(sentences) if any(map(str.isalpha, word))]
    return sum(word.casefold() not in seen for word in words) / max(len(words), 1)


def write_split(pairs: Sequence[Pair], prefix: Path) -> None:
    """`prefix.source`, `.target` and `.reference`, and `.links` and `.tags` if there are any."""
    sources, targets, references, links, tags, _ = zip(*pairs, strict=True)
    write_lines(prefix.with_suffix(".source"), map(" ".join, sources))
    for number, sentences in enumerate(zip(*targets, strict=True)):
        write_lines(version(prefix.with_suffix(".target"), number), map(" ".join, sentences))
    for number, lines in enumerate(zip(*references, strict=True)):
        write_lines(version(prefix.with_suffix(".reference"), number), lines)
    if links[0] is not None:
        write_lines(prefix.with_suffix(".links"), links)
    if tags[0] is not None:
        write_lines(prefix.with_suffix(".tags"), map(" ".join, tags))


def version(path: Path, number: int) -> Path:
    """The file of one of several references: `path` for the first, then `path.1` and so on."""
    return path.with_name(f"{path.name}.{number}") if number else path


def versions(path: Path) -> list[Path]:
    """The files of all the references that there are."""
    others = (version(path, number) for number in count(1))
    return [path, *takewhile(Path.exists, others)]
