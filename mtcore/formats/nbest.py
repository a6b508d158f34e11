"""N-best lists: Moses' and Marian's `id ||| text ||| features ||| total`, or JSON lines.

A hypothesis keeps its fields as they were written, so that reading and writing loses nothing.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from mtcore.errors import line_error
from mtcore.io.reading import name_of, stream_lines
from mtcore.io.writing import write_batches
from mtcore.text.tokens import Sentence, split_tokens

Features = dict[str, list[float]]

_BARS = "|||"
_MAX_ID_GAP = 1_000_000
_LARGEST = 1e38  # tuning holds values in 32 bits
_MARIAN_SCORES = re.compile(r" *F0= ")
_PHRASE = re.compile(r"[0-9]+(?:-[0-9]+)?=([0-9]{1,6})(?:-[0-9]+)?")


class Entry(Protocol):
    """A hypothesis in any format. `str` gives its line."""

    @property
    def sentence(self) -> int: ...

    @property
    def text(self) -> str:
        """As it was written, but for the spaces around it."""

    @property
    def tokens(self) -> Sentence: ...

    @property
    def features(self) -> Features:
        """Values by label. Raises ValueError for anything but labels and finite numbers."""

    @property
    def total(self) -> float:
        """The decoder's score, or 0 where the list has none."""

    @property
    def phrase_starts(self) -> set[int]:
        """The first token of each phrase, where the list has the decoder's segmentation."""

    def with_features(self, features: Mapping[str, Sequence[float]]) -> Self: ...

    def with_tokens(self, tokens: Sentence, changed: Features) -> Self:
        """A copy with new text and some new feature values, without links or segmentation."""

    def unscored(self, tokens: Sentence) -> Self:
        """A hypothesis that the decoder never saw: it has the same features, but all are 0."""

    def renumbered(self, sentence: int) -> Self: ...


NbestList = list[Entry]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    sentence: int
    fields: tuple[str, ...]

    @classmethod
    def of(
        cls, sentence: int, tokens: Sentence, features: Features, total: float, *more: str
    ) -> "Hypothesis":
        fields = [f"{sentence}", f"{' '.join(tokens)} ", _format(features), f"{total:.6g}", *more]
        return cls(sentence, tuple(f" {_BARS} ".join(fields).split(_BARS)))

    @property
    def text(self) -> str:
        return self.fields[1].strip(" \t")

    @property
    def tokens(self) -> Sentence:
        return split_tokens(self.fields[1])

    @property
    def features(self) -> Features:
        features: Features = {}
        values = None
        for item in split_tokens(self.fields[self._scores_at]):
            if item[-1] in "=:":
                values = features.setdefault(item[:-1], [])
            elif values is None:
                values = features["Unlabelled"] = [_number(item)]
            else:
                values.append(_number(item))
        return features

    @property
    def total(self) -> float:
        text = "".join(self.fields[self._scores_at + 1 :][:1]).strip()
        return _number(text) if text else 0.0

    @property
    def phrase_starts(self) -> set[int]:
        return set(map(int, _PHRASE.findall("".join(self.fields[self._scores_at + 2 :][:1]))))

    def with_features(self, features: Mapping[str, Sequence[float]]) -> "Hypothesis":
        at, fields = self._scores_at, list(self.fields)
        old = fields[at].rstrip(" \t")
        fields[at] = f"{old} {_format(features)}{fields[at][len(old) :]}"
        return Hypothesis(self.sentence, tuple(fields))

    def with_tokens(self, tokens: Sentence, changed: Features) -> "Hypothesis":
        scores, *total = self.fields[self._scores_at :][:2]
        for name, values in changed.items():
            old = rf"(?<![^ \t])({re.escape(name)}[=:])(?:[ \t]+[^ \t]+){{{len(values)}}}"
            scores = re.sub(old, rf"\g<1> {_numbers(values)}", scores)
        return Hypothesis(self.sentence, (self.fields[0], f" {' '.join(tokens)}  ", scores, *total))

    def unscored(self, tokens: Sentence) -> "Hypothesis":
        items = split_tokens(self.fields[self._scores_at])
        zeros = " ".join([item if item[-1] in "=:" else "0" for item in items])
        return Hypothesis(
            self.sentence, (self.fields[0], f" {' '.join(tokens)} ", f" {zeros} ", " 0")
        )

    def renumbered(self, sentence: int) -> "Hypothesis":
        return Hypothesis(sentence, (f"{sentence} ", *self.fields[1:]))

    def __str__(self) -> str:
        return _BARS.join(self.fields)

    @property
    def _scores_at(self) -> int:
        """The index of the features field. Marian puts any links and word scores before it."""
        is_late = len(self.fields) > 4 and _MARIAN_SCORES.match(self.fields[-2])
        return len(self.fields) - 2 if is_late else 2


@dataclass(frozen=True, slots=True)
class JsonHypothesis:
    """A JSON line: `id` and `text`, and optionally `score`, `features` and other keys."""

    record: dict[str, Any]

    @property
    def sentence(self) -> int:
        return self.record["id"]

    @property
    def text(self) -> str:
        return self.record["text"].strip(" \t")

    @property
    def tokens(self) -> Sentence:
        return split_tokens(self.record["text"])

    @property
    def features(self) -> Features:
        return {
            name: list(map(_number, values if isinstance(values, list) else [values]))
            for name, values in self.record.get("features", {}).items()
        }

    @property
    def total(self) -> float:
        return _number(self.record.get("score", 0))

    @property
    def phrase_starts(self) -> set[int]:
        return set()

    def with_features(self, features: Mapping[str, Sequence[float]]) -> "JsonHypothesis":
        added = {name: [float(f"{v:.6g}") for v in values] for name, values in features.items()}
        plain = {name: values[0] if len(values) == 1 else values for name, values in added.items()}
        return JsonHypothesis(self.record | {"features": self.record.get("features", {}) | plain})

    def with_tokens(self, tokens: Sentence, changed: Features) -> "JsonHypothesis":
        kept = {key: self.record[key] for key in ("id", "score", "features") if key in self.record}
        return JsonHypothesis(kept | {"text": " ".join(tokens)}).with_features(changed)

    def unscored(self, tokens: Sentence) -> "JsonHypothesis":
        bare = JsonHypothesis({"id": self.sentence, "text": " ".join(tokens), "score": 0})
        return bare.with_features({name: [0] * len(old) for name, old in self.features.items()})

    def renumbered(self, sentence: int) -> "JsonHypothesis":
        return JsonHypothesis(self.record | {"id": sentence})

    def __str__(self) -> str:
        return json.dumps(self.record, ensure_ascii=False)


def concatenated(sentence: int, pieces: Sequence[Entry]) -> Hypothesis:
    """One hypothesis from those for the pieces of a sentence, with their scores summed."""
    tokens = [token for piece in pieces for token in piece.tokens]
    rows = {name: [piece.features[name] for piece in pieces] for name in pieces[0].features}
    features: Features = {name: list(map(sum, zip(*rows[name], strict=True))) for name in rows}
    return Hypothesis.of(sentence, tokens, features, sum(piece.total for piece in pieces))


def read_nbest(path: Path | None, encoding: str = "utf-8") -> Iterator[NbestList]:
    """The list of each sentence from 0 on. A sentence that the file skips gets an empty one."""
    return parse_nbest(stream_lines(path, encoding), name_of(path))


def parse_nbest(lines: Iterable[str], name: object) -> Iterator[NbestList]:
    current: NbestList = []
    sentence = 0
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            hypothesis = _parse(line, sentence)
        except ValueError as error:
            raise line_error(name, number, str(error)) from None
        while sentence < hypothesis.sentence:
            yield current
            current, sentence = [], sentence + 1
        current.append(hypothesis)
    if current:
        yield current


def write_nbest(path: Path | None, lists: Iterable[Iterable[Entry]]) -> None:
    write_batches(path, (map(str, hypotheses) for hypotheses in lists))


def _parse(line: str, previous: int) -> Entry:
    hypothesis = _parse_json(line) if line.lstrip().startswith("{") else _parse_fields(line)
    if not previous <= hypothesis.sentence <= previous + _MAX_ID_GAP:
        problem = f"id {hypothesis.sentence} follows id {previous}"
        raise ValueError(f"{problem}. Sort the list with: sort -s -n -k1,1")
    _ = hypothesis.features, hypothesis.total  # raises if a number is malformed
    return hypothesis


def _parse_fields(line: str) -> Entry:
    fields = tuple(line.split(_BARS))
    if len(fields) < 3 or not fields[0].strip().isdecimal() or len(fields[0]) > 100:
        raise ValueError("expected 'id ||| text ||| features ||| total'. Give an n-best list.")
    return Hypothesis(int(fields[0]), fields)


def _parse_json(line: str) -> Entry:
    try:
        record = json.loads(line)
        json.dumps(record, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError):
        record = {}
    kinds = type(record.get("id")), type(record.get("text")), type(record.get("features", {}))
    if kinds != (int, str, dict) or "\n" in record["text"]:
        example = '{"id": 0, "text": "one line", "score": -1.5}'
        raise ValueError(f"expected JSON such as {example}. Fix the line.")
    return JsonHypothesis(record)


def _number(text: Any) -> float:
    try:
        if abs(value := float(text)) < _LARGEST:
            return value
    except (ValueError, TypeError, OverflowError):
        pass
    raise ValueError(f"{str(text)[:40]!r} is not a finite number. Fix or remove the line.")


def _format(features: Mapping[str, Sequence[float]]) -> str:
    return " ".join([f"{name}= {_numbers(values)}" for name, values in features.items()])


def _numbers(values: Sequence[float]) -> str:
    return " ".join([f"{value:.6g}" for value in values])
