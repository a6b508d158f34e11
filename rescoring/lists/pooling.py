"""Make one n-best list for each sentence from several systems' outputs or lists."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.formats.bitext import side_of_lines
from mtcore.formats.nbest import Hypothesis, NbestList
from mtcore.formats.nbest_files import LoneScore, parse_nbest, peek_for_lists
from mtcore.io.reading import stream_lines
from third_party.preparation import Preparation

DECODER = "Decoder0"
"""For each pooled decoder, whether the hypothesis is its own."""

_SPLIT = re.compile("dev|devel|valid|tune|tuning|test|eval")

_Scored = list[tuple[str, float]]
"""One system's texts for a sentence, each with how far its score is below the best's."""


def pool(
    paths: Sequence[Path],
    encoding: str = "utf-8",
    lone_score: LoneScore = None,
    per_source: int = 1,
) -> Iterator[NbestList]:
    """A list for each sentence, in which feature `SystemK` is 1 for the hypotheses of file K.

    Systems' scores are not comparable, so a hypothesis' total is its distance from its own list's
    best. For a file of lists, that distance is also the feature's second value. The first
    hypothesis of each list names the systems, so that weights can find them in any order.
    A file of plain lines has `per_source` candidates for each sentence.
    """
    are_lists, systems = zip(
        *(_read_system(path, encoding, lone_score, per_source) for path in paths), strict=True
    )
    names = _system_names(paths)
    zeros = {f"System{k}": [0.0] * (1 + has_lists) for k, has_lists in enumerate(are_lists)}
    ended: tuple[Path, int] | None = None
    for sentence, parts in enumerate(zip_longest(*systems)):
        if None in parts:
            ended = ended or (paths[parts.index(None)], sentence)
            filled = (path for path, part in zip(paths, parts, strict=True) if _has_text(part))
            if (long := next(filled, None)) is None:
                continue
            problem = f"{ended[0]} ends after {ended[1]} sentences, but {long} goes on"
            remedy = "Give each system's output for the same text."
            raise LopsideError(f"{problem}. {remedy}")
        entries = (
            Hypothesis.of_text(sentence, text, zeros | {name: [1.0, gap][: len(zeros[name])]}, gap)
            for name, part in zip(zeros, parts, strict=True)
            for text, gap in part
        )
        yield [
            entry._replace(systems=tuple(names)) if k == 0 else entry
            for k, entry in enumerate(entries)
        ]


def pool_decoders(lists: Sequence[NbestList], size: int | None = None) -> NbestList:
    """One sentence's lists from several of our decoders as one, in which the first's best leads.

    Their features are alike, so each hypothesis keeps its own, and `DECODER` says whose they are.
    Their weights are not, so a total becomes the distance from its own list's best.
    Each list gives at most `size`.
    """
    pooled = []
    for number, entries in enumerate(whole[:size] for whole in lists):
        owner = {DECODER: [float(other == number) for other in range(len(lists))]}
        for entry, (_, gap) in zip(entries, _with_gaps(entries), strict=True):
            features = entry.features | owner
            pooled.append(
                Hypothesis.of(entry.sentence, entry.tokens, features, gap, entry.segmentation)
            )
    return pooled


def in_pieces(entries: NbestList, own: Preparation, wanted: Preparation) -> NbestList:
    """A decoder's list, with its words cut as another decoder cuts them."""
    if own.pieces == wanted.pieces:
        return entries
    return [entry.with_tokens(wanted.recut(entry.tokens, own), {}) for entry in entries]


def decoder_of(entry: Hypothesis) -> int:
    """The number of the pooled decoder that gave a hypothesis, or 0 if its list is no pool."""
    marks = entry.features.get(DECODER, [1.0])
    return marks.index(max(marks))


def count_decoders(lists: Iterable[NbestList]) -> int:
    return max(
        (len(entries[0].features.get(DECODER, [1])) for entries in lists if entries), default=1
    )


def match_systems(names: Sequence[str], tuned: Sequence[str]) -> dict[str, str]:
    """For each system's feature in a pool, its feature in the pool that was tuned on."""
    unknown = [name for name in names if name not in tuned]
    missing = [name for name in tuned if name not in names]
    if len(names) != len(tuned) or len(unknown) > 1:
        raise LopsideError(
            f"The weights were tuned on a pool of {', '.join(tuned)}, in that order, but this one "
            f"has {', '.join(names)}. Pool the same systems, with each one's files named alike."
        )
    places = (tuned.index(missing[0] if name in unknown else name) for name in names)
    return {f"System{k}": f"System{place}" for k, place in enumerate(places)}


def _system_names(paths: Sequence[Path]) -> list[str]:
    """What tells the files apart, which is the same for dev and test: `a` for `dev/a.en`."""
    parts = [re.findall(r"[^\W\d_]+|\d+", str(path.absolute())) for path in paths]
    common = set.intersection(*map(set, parts))
    own = ([p for p in words if p not in common and not _SPLIT.fullmatch(p)] for words in parts)
    names = ["-".join(words) or "-" for words in own]
    return names if len(set(names)) == len(names) else [f"file-{k}" for k in range(len(names))]


def _has_text(part: _Scored | None) -> bool:
    return any(text for text, _ in part or ())


def _read_system(
    path: Path, encoding: str, lone_score: LoneScore, per_source: int
) -> tuple[bool, Iterator[_Scored]]:
    """Whether the file has lists, and its texts."""
    has_lists, lines = peek_for_lists(stream_lines(path, encoding))
    if has_lists:
        return True, map(_with_gaps, parse_nbest(lines, path, lone_score))
    if not (texts := side_of_lines(list(lines), path, "output")):
        raise LopsideError(f"{path} is empty. Give a line or a list for each sentence.")
    if any(map(str.strip, texts[len(texts) - len(texts) % per_source :])):
        problem = f"{path} has {len(texts)} lines, which is no multiple of {per_source}"
        raise LopsideError(f"{problem}. Give that many lines for each source.")
    groups = list(zip(*[iter(texts)] * per_source, strict=False))
    while per_source > 1 and groups and not "".join(groups[-1]).strip():
        groups.pop()
    return False, ([(text.strip(" \t"), 0.0) for text in group] for group in groups)


def _with_gaps(entries: NbestList) -> _Scored:
    best = max((entry.total for entry in entries), default=0.0)
    return [(entry.text, entry.total - best) for entry in entries]
