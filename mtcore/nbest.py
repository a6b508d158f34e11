"""N-best lists in Moses' format: `id ||| text ||| features ||| total [||| more fields]`.

A hypothesis keeps its fields as they were written, so that reading and writing loses nothing.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mtcore.errors import line_error
from mtcore.reading import name_of, read_batches
from mtcore.text import Sentence, split_tokens
from mtcore.writing import write_batches

Features = dict[str, list[float]]

_BARS = "|||"
_MAX_ID_GAP = 1_000_000


@dataclass(frozen=True, slots=True)
class Hypothesis:
    sentence: int
    fields: tuple[str, ...]

    @classmethod
    def of(
        cls,
        sentence: int,
        tokens: Sentence,
        features: Mapping[str, Sequence[float]],
        total: float,
        *more: str,
    ) -> "Hypothesis":
        fields = [f"{sentence}", f"{' '.join(tokens)} ", _format(features), f"{total:.6g}", *more]
        return cls(sentence, tuple(f" {_BARS} ".join(fields).split(_BARS)))

    @property
    def tokens(self) -> Sentence:
        return split_tokens(self.fields[1])

    @property
    def features(self) -> Features:
        """Values by label. Raises ValueError for anything but labels and finite numbers."""
        features: Features = {}
        values = None
        for item in split_tokens(self.fields[2]):
            if item[-1] in "=:":
                values = features.setdefault(item[:-1], [])
            elif values is None:
                values = features["Unlabelled"] = [_number(item)]
            else:
                values.append(_number(item))
        return features

    @property
    def total(self) -> float:
        """The decoder's score, or 0 where the list has none."""
        text = self.fields[3].strip() if len(self.fields) > 3 else ""
        return _number(text) if text else 0.0

    def with_features(self, features: Mapping[str, Sequence[float]]) -> "Hypothesis":
        old = self.fields[2].rstrip(" ")
        extended = f"{old} {_format(features)}{self.fields[2][len(old) :]}"
        return replace(self, fields=(*self.fields[:2], extended, *self.fields[3:]))

    def with_tokens(self, tokens: Sentence) -> "Hypothesis":
        """Other text with the same scores. Segmentation and links no longer hold, and go."""
        return replace(self, fields=(self.fields[0], f" {' '.join(tokens)}  ", *self.fields[2:4]))

    def renumbered(self, sentence: int) -> "Hypothesis":
        return Hypothesis(sentence, (f"{sentence} ", *self.fields[1:]))

    def __str__(self) -> str:
        return _BARS.join(self.fields)


def join_pieces(sentence: int, pieces: Sequence[Hypothesis]) -> Hypothesis:
    """One hypothesis from those for the pieces of a sentence, with their scores summed."""
    tokens = [token for piece in pieces for token in piece.tokens]
    features = {
        name: list(map(sum, zip(*(piece.features[name] for piece in pieces), strict=True)))
        for name in pieces[0].features
    }
    return Hypothesis.of(sentence, tokens, features, sum(piece.total for piece in pieces))


def read_nbest(path: Path | None, encoding: str = "utf-8") -> Iterator[list[Hypothesis]]:
    """The list of each sentence from 0 on. A sentence that the file skips gets an empty one."""
    current: list[Hypothesis] = []
    sentence = 0
    lines = (line for batch in read_batches(path, encoding) for line in batch)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            hypothesis = _parse(line, sentence)
        except ValueError as error:
            raise line_error(name_of(path), number, str(error)) from None
        while sentence < hypothesis.sentence:
            yield current
            current, sentence = [], sentence + 1
        current.append(hypothesis)
    if current:
        yield current


def write_nbest(path: Path | None, lists: Iterable[Iterable[Hypothesis]]) -> None:
    write_batches(path, (map(str, hypotheses) for hypotheses in lists))


def _parse(line: str, previous: int) -> Hypothesis:
    fields = tuple(line.split(_BARS))
    if len(fields) < 3 or not fields[0].strip().isdecimal():
        raise ValueError("expected 'id ||| text ||| features ||| total'. Give an n-best list.")
    hypothesis = Hypothesis(int(fields[0]), fields)
    if not previous <= hypothesis.sentence <= previous + _MAX_ID_GAP:
        raise ValueError(
            f"id {hypothesis.sentence} follows id {previous}. Sort the list with: sort -s -n -k1,1"
        )
    _ = hypothesis.features, hypothesis.total
    return hypothesis


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{text[:40]!r} is not a finite number. Mend or remove the line.")


def _format(features: Mapping[str, Sequence[float]]) -> str:
    return " ".join(
        [f"{name}= {' '.join([f'{v:.6g}' for v in values])}" for name, values in features.items()]
    )
