"""The hypotheses of n-best lists: `id ||| text ||| features ||| total`, or JSON lines.

A hypothesis keeps its fields as they were written, so that reading and writing loses nothing.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal, Protocol, Self

from mtcore.text.tokens import Sentence, split_tokens

Features = dict[str, list[float]]
Notation = Literal["labels", "pairs", "json"]
"""How features are written: Moses' `name= 1 2`, cdec's and Joshua's `name=1`, or in JSON."""

_BARS = "|||"
_SYSTEMS = "pooled:"
_UNLABELLED = "Unlabelled"
_LARGEST = 1e38  # tuning holds values in 32 bits
_MARIAN_SCORES = re.compile(r" *F0= ")
_PHRASE = re.compile(r"[0-9]+(?:-[0-9]+)?=([0-9]{1,6})(?:-[0-9]+)?")
_PAIR = re.compile(r"=[^ \t]*[^ \t=:](?![^ \t])")
_SPAN = re.compile(r"[ \t]*(?<![^ \t])\|[0-9]+-[0-9]+(?:,[^|]*)?\|")  # after a phrase, in the text


class Entry(Protocol):
    """A hypothesis in any format. `str` gives its line."""

    @property
    def sentence(self) -> int: ...

    @property
    def text(self) -> str:
        """As it was written, but for any segmentation and the spaces around it."""

    @property
    def tokens(self) -> Sentence: ...

    @property
    def features(self) -> Features:
        """Values by label. Raises ValueError for anything but labels and finite numbers."""

    @property
    def notation(self) -> Notation: ...

    @property
    def total(self) -> float:
        """The decoder's score, or 0 where the list has none."""

    @property
    def phrase_starts(self) -> set[int]:
        """The first token of each phrase, where the list has the decoder's segmentation."""

    def with_features(self, features: Mapping[str, Sequence[float]]) -> Self: ...

    def with_tokens(self, tokens: Sentence, changed: Features) -> Self:
        """A copy with new text and some new feature values, without links or segmentation."""

    def sibling(self, tokens: Sentence, features: Features, total: float) -> Self:
        """Another hypothesis for its sentence, in its notation."""

    @property
    def systems(self) -> list[str]:
        """The names of the pooled systems, if it is the first hypothesis of a pool's list."""

    def with_systems(self, names: Sequence[str]) -> Self: ...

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
        return "".join(self._phrases).strip(" \t")

    @property
    def tokens(self) -> Sentence:
        return split_tokens("".join(self._phrases))

    @property
    def features(self) -> Features:
        parsed = _parse_features(self.fields[self._scores_at])
        return {name: values.copy() for name, values in parsed.items()}

    @property
    def notation(self) -> Notation:
        return "pairs" if _PAIR.search(self.fields[self._scores_at]) else "labels"

    @property
    def total(self) -> float:
        text = "".join(self.fields[self._scores_at + 1 :][:1]).strip()
        return parse_number(text) if text else 0.0

    @property
    def phrase_starts(self) -> set[int]:
        if len(phrases := self._phrases[:-1]):
            return set(accumulate((len(split_tokens(text)) for text in phrases[:-1]), initial=0))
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
            pair = rf"(?<![^ \t])({re.escape(name)}=)[^ \t]+"
            scores = re.sub(pair, rf"\g<1>{_numbers(values)}", scores)
        return Hypothesis(self.sentence, (self.fields[0], f" {' '.join(tokens)}  ", scores, *total))

    def sibling(self, tokens: Sentence, features: Features, total: float) -> "Hypothesis":
        label = ":" if ":" in (item[-1] for item in self.fields[self._scores_at].split()) else "="
        gap = "" if self.notation == "pairs" else " "
        items = (
            f"{name}{label}{gap if len(values) == 1 else ' '}" * (name != _UNLABELLED)
            + _numbers(values)
            for name, values in features.items()
        )
        fields = f" {' '.join(tokens)} ", f" {' '.join(items)} ", f" {total:.6g}"
        return Hypothesis(self.sentence, (self.fields[0], *fields))

    @property
    def systems(self) -> list[str]:
        words = self.fields[-1].split() if len(self.fields) > 4 else []
        return words[1:] if words[:1] == [_SYSTEMS] else []

    def with_systems(self, names: Sequence[str]) -> "Hypothesis":
        *fields, last = self.fields
        return Hypothesis(self.sentence, (*fields, f"{last} ", f" {' '.join([_SYSTEMS, *names])}"))

    def renumbered(self, sentence: int) -> "Hypothesis":
        return Hypothesis(sentence, (f"{sentence} ", *self.fields[1:]))

    def with_total(self, total: float) -> "Hypothesis":
        scores = self.fields[2].rstrip(" \t")
        return Hypothesis(self.sentence, (*self.fields[:2], f"{scores} ", f" {total + 0.0!r}"))

    def __str__(self) -> str:
        return _BARS.join(self.fields)

    @property
    def _phrases(self) -> list[str]:
        """The text, cut at any spans such as `|0-1|`. With them, the last part is blank."""
        text = self.fields[1]
        parts = _SPAN.split(text) if "|" in text else [text]
        return [text] if parts[-1].strip() else parts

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
            name: list(map(parse_number, values if isinstance(values, list) else [values]))
            for name, values in self.record.get("features", {}).items()
        }

    @property
    def notation(self) -> Notation:
        return "json"

    @property
    def total(self) -> float:
        return parse_number(self.record.get("score", 0))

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

    def sibling(self, tokens: Sentence, features: Features, total: float) -> "JsonHypothesis":
        record = {"id": self.sentence, "text": " ".join(tokens), "score": float(f"{total:.6g}")}
        return JsonHypothesis(record).with_features(features)

    @property
    def systems(self) -> list[str]:
        names = self.record.get("pooled")
        return list(map(str, names)) if isinstance(names, list) else []

    def with_systems(self, names: Sequence[str]) -> "JsonHypothesis":
        return JsonHypothesis(self.record | {"pooled": list(names)})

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


def entry_of(sentence: int, text: str, features: Features, total: float) -> Entry:
    if _BARS in text or _SPAN.search(text):  # which Moses' format cannot hold
        bare = JsonHypothesis({"id": sentence, "text": text, "score": total})
        return bare.with_features(features)
    return Hypothesis.of(sentence, [text], features, total)


def parse_entry(line: str) -> Entry:
    """Raises ValueError, with the remedy."""
    hypothesis = _parse_json(line) if line.lstrip().startswith("{") else _parse_fields(line)
    _ = hypothesis.features, hypothesis.total  # raises if a number is malformed
    return hypothesis


def _parse_fields(line: str) -> Entry:
    fields = tuple(line.split(_BARS))
    if len(fields) < 3 or not fields[0].strip().isdecimal() or len(fields[0]) > 100:
        raise ValueError("expected 'id ||| text ||| features ||| total'. Give an n-best list.")
    return Hypothesis(int(fields[0]), fields)


@lru_cache(1024)  # a field is parsed when its line is checked, and again soon after
def _parse_features(field: str) -> Features:
    features: Features = {}
    values = None
    for item in split_tokens(field):
        if item[-1] in "=:":
            values = features.setdefault(item[:-1], [])
        elif "=" in item:
            name, _, value = item.rpartition("=")
            features[name] = values = [parse_number(value)]
        elif values is None:
            values = features[_UNLABELLED] = [parse_number(item)]
        else:
            values.append(parse_number(item))
    return features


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


def parse_number(text: Any) -> float:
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
