"""Word links in the Pharaoh format: `0-0 2-1`, source index first, counted from 0.

In memory they are a `Ragged` whose values have two columns, source and target.
"""

import re
from collections.abc import Iterator, Sequence, Sized
from itertools import chain
from pathlib import Path

import numpy as np

from mtcore.errors import LopsideError, line_error, log, require_same_length
from mtcore.formats.corpora.giza import AlignedPair, is_giza, read_giza
from mtcore.formats.naacl_links import from_naacl, is_naacl
from mtcore.io.reading import name_of, read_lines
from mtcore.io.writing import write_lines
from mtcore.kernels import hashing
from mtcore.kernels.arrays import Ragged
from mtcore.kernels.jit import kernel
from mtcore.kernels.threads import slices
from mtcore.text.tokens import split_tokens

_LINK = r"[0-9]{1,6}[-?p][0-9]{1,6}"
_LINE = re.compile(rf"[ \t]*(?:{_LINK}(?:[ \t]+|$))*")
_PARTS = re.compile(r"(?<![0-9])([0-9]+)([-?p])([0-9]+)")
_INDEX = re.compile(r"(?<![0-9])[0-9]{1,6}(?![0-9])")
_ZERO = re.compile(r"(?<![0-9])0+(?![0-9])")
_LINES_THAT_NEED_A_ZERO = 10
_LINES_AT_ONCE = 10_000
_POSSIBLE = re.compile(r"(?<![0-9])[0-9]+[?p][0-9]+")


def read_links(path: Path) -> Ragged:
    """The sure links of a file. Possible ones, `i?j` or `ipj`, are left out."""
    return parse_links(read_lines(path), path)


def read_user_links(
    path: Path | None,
    encoding: str = "utf-8",
    one_based: bool | None = None,
    sides: Sequence[Sequence[Sized]] = (),
) -> list[str]:
    """Pharaoh lines, counted from 0, from a file that may count from 1, or be in another form.

    `sides` are the source's tokens, and perhaps the target's. Their lengths can show where the
    links count from, and that an A3 file is of the other direction.
    """
    lines = read_lines(path, encoding)
    name = name_of(path)
    if lines and is_giza(lines[0]):
        return _from_giza(read_giza(lines, name), sides[0] if sides else ())
    if is_naacl(lines):
        return from_naacl(lines, name)
    return counted_from_zero(_last_fields(lines), name, one_based, sides)


def _last_fields(lines: list[str]) -> list[str]:
    """The links of lines that have an id or the two sides before them."""
    linked = next((line for line in lines if _PARTS.search(line[-100:])), "")
    if _LINE.fullmatch(linked):
        return lines
    separator = next((mark for mark in ("\t", "|||") if mark in linked.strip()), " ")
    fields = linked.strip().split(separator)
    count = max((k for k, field in enumerate(fields, 1) if not _LINE.fullmatch(field)), default=0)
    if count == len(fields) or (separator == " " and (count > 1 or not fields[0].isdecimal())):
        return lines
    return [" ".join(line.strip(" ").split(separator)[count:]) for line in lines]


def counted_from_zero(
    lines: list[str], name: object, one_based: bool | None, sides: Sequence[Sequence[Sized]]
) -> list[str]:
    """Pharaoh lines, with as many empty ones at their end as the text has."""
    if sides and not any(map(str.strip, lines[len(sides[0]) :])):
        missing = sides[0][len(lines) :]
        lines = lines[: len(sides[0])] + [""] * len(missing) * (not any(map(len, missing)))
    if one_based is False or any(map(_ZERO.search, lines)) or not any(map(_PARTS.search, lines)):
        return lines
    if one_based is None:
        if not _counts_from_one(parse_links(lines, name, keep_possible=True), name, sides):
            return lines
        log.info("%s is read as counted from 1, since no link uses index 0", name)
    return [_INDEX.sub(lambda index: str(int(index[0]) - 1), line) for line in lines]


def _counts_from_one(links: Ragged, name: object, sides: Sequence[Sequence[Sized]]) -> bool:
    """Whether links with no index 0 count from 1: one is too high, or many lines begin at 1."""
    needed = tokens_needed(links)
    pairs = (zip(needed[k], side, strict=False) for k, side in enumerate(sides))
    overruns = any(count > len(tokens) for pair in pairs for count, tokens in pair)
    if overruns or links.values.min() > 1:
        return overruns
    if np.count_nonzero(links.lengths) < _LINES_THAT_NEED_A_ZERO:
        problem = f"No link of {name} uses index 0, but its lines are too few to show why"
        remedy = "Give --one-based if they count from 1, and otherwise --zero-based"
        raise LopsideError(f"{problem}. {remedy} (one_based = false in Luigi or Python).")
    return True


def tokens_needed(links: Ragged) -> list[list[int]]:
    """For the source and then the target, the fewest tokens that each sentence must have."""
    needed = np.zeros((2, links.size), np.int32)
    for column in range(2):
        np.maximum.at(needed[column], links.row_numbers(), links.values[:, column] + 1)
    return needed.tolist()


def _from_giza(pairs: Sequence[AlignedPair], source: Sequence[Sized]) -> list[str]:
    lengths = list(map(len, source))
    rows = [pair.links for pair in pairs]
    if [len(split_tokens(p.target)) for p in pairs] == lengths != [len(p.source) for p in pairs]:
        rows = [sorted((j, i) for i, j in row) for row in rows]
    return [" ".join(f"{i}-{j}" for i, j in row) for row in rows]


def parse_links(lines: Sequence[str], name: object, keep_possible: bool = False) -> Ragged:
    """The links on some Pharaoh lines.

    With `keep_possible`, a third column holds the code of each link's mark: -, ? or p.
    """
    for number, line in enumerate(lines, 1):
        if not _LINE.fullmatch(line):
            bad = next(link for link in split_tokens(line) if not re.fullmatch(_LINK, link))
            raise line_error(name, number, f"{bad[:40]!r} is not a link. Write links as 0-0 2-1.")
    text = " ".join(lines)
    if keep_possible:
        matches = map(_PARTS.findall, lines)
        rows = [[(int(i), int(j), ord(mark)) for i, mark, j in row] for row in matches]
        values = np.array([link for row in rows for link in row], np.int32).reshape(-1, 3)
        return Ragged.from_lengths(values, list(map(len, rows)))
    if "?" in text or "p" in text:
        text = _POSSIBLE.sub("", text)
    indices = np.fromstring(text.replace("-", " ").strip(), np.int32, sep=" ")
    return Ragged.from_lengths(indices.reshape(-1, 2), [line.count("-") for line in lines])


def check_links(
    links: Ragged,
    name: object,
    text_name: object,
    source: Sequence[Sized],
    target: Sequence[Sized] | None = None,
) -> None:
    """Refuse links that do not fit their sentences, and guess the cause."""
    require_same_length((text_name, len(source)), (name, links.size))
    lengths = np.full((len(source), 2), np.iinfo(np.int32).max)
    for column, side in enumerate([source] if target is None else [source, target]):
        lengths[:, column] = [len(sentence) for sentence in side]
    rows = links.row_numbers()
    limits = lengths[rows]
    links = links.with_values(links.values[:, :2])
    outside = np.flatnonzero((links.values >= limits).any(axis=1))
    if not len(outside):
        return
    if links.values.min() >= 1 and (links.values <= limits).all():
        cause = "The links seem to count from 1: give --one-based."
    elif (links.values[:, ::-1] < limits).all():
        cause = "The links seem to be target-source: swap the two sides."
    else:
        cause = "Align the text again, tokenised exactly as it is here."
    link = "-".join(map(str, links.values[outside[0]]))
    raise line_error(name, rows[outside[0]] + 1, f"link {link} is outside its sentence. {cause}")


def format_links(links: Ragged) -> Iterator[str]:
    if links.values.shape[1] > 2:
        return (" ".join([f"{i}{mark:c}{j}" for i, j, mark in row]) for row in links.rows())
    parts = (links.take(np.arange(p.start, p.stop)) for p in slices(links.size, _LINES_AT_ONCE))
    return chain.from_iterable(map(_pharaoh_lines, parts))


def _pharaoh_lines(links: Ragged) -> Iterator[str]:
    """Each distinct link is printed once."""
    numbers, firsts = hashing.number(links.values[:, 0].astype(np.int64) << 32 | links.values[:, 1])
    texts = np.array([f"{i}-{j}" for i, j in links.values[firsts].tolist()], object)
    return map(" ".join, links.with_values(texts[numbers]).rows())


def write_links(path: Path | None, links: Ragged) -> None:
    write_lines(path, format_links(links))


def transpose(links: Ragged) -> Ragged:
    return links.with_values(np.ascontiguousarray(links.values[:, ::-1]))


@kernel
def links_from_choices(choices: Ragged) -> Ragged:
    """Links from each target word's one source position, or -1 for none."""
    links = np.empty((len(choices.values), 2), np.int32)
    offsets = np.zeros_like(choices.offsets)
    count = 0
    for row in range(len(offsets) - 1):
        for word in range(choices.offsets[row], choices.offsets[row + 1]):
            if choices.values[word] >= 0:
                links[count, 0] = choices.values[word]
                links[count, 1] = word - choices.offsets[row]
                count += 1
        offsets[row + 1] = count
    return Ragged(links[:count], offsets)
