"""Parse and format one line of an n-best list: `id ||| text ||| features ||| total`, or JSON.

A hypothesis that was read is written as it stood, with any new features after its own.
"""

import json
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from mtcore.formats.nbest import Features, Hypothesis, Layout
from mtcore.text.tokens import split_tokens

BARS = "|||"
UNLABELLED = "Unlabelled"
"""The name of the values that come before any label."""

_SYSTEMS = "pooled:"
_LARGEST = 1e38  # tuning holds values in 32 bits
_MARIAN_SCORES = re.compile(r" *F0= ")
_PAIR = re.compile(r"=[^ \t=]*[^ \t=:](?![^ \t])")
_COLON_LABEL = re.compile(r":(?![^ \t])")
_SPAN = re.compile(r"(?<![ \t])[ \t]*+(?<![^ \t])\|([0-9]+-[0-9]+)(?:,[^|]*)?\|")  # after a phrase


def parse_line(line: str) -> Hypothesis:
    """The hypothesis on a line. Raises ValueError, with the remedy."""
    return _parse_json(line) if line.lstrip().startswith("{") else _parse_fields(line)


def parse_sockeye(line: str) -> list[Hypothesis] | None:
    """The list on a line of Sockeye's JSON, whose ids count from 1 and whose scores are costs."""
    record = _json_record(line) if '"sentence_id"' in line else {}
    if "sentence_id" not in record or "text" in record:
        return None
    texts = record.get("translations") or [record.get("translation")]
    costs = record.get("scores") or [record.get("score", 0)]
    is_whole = isinstance(texts, list) and isinstance(costs, list) and len(texts) == len(costs)
    has_texts = is_whole and all(isinstance(text, str) and "\n" not in text for text in texts)
    if not (has_texts and isinstance(record["sentence_id"], int) and record["sentence_id"] > 0):
        raise ValueError("expected Sockeye's sentence_id, translations and scores. Fix the line.")
    firsts = (cost[0] if isinstance(cost, list) and cost else cost for cost in costs)
    return [
        Hypothesis.of_text(record["sentence_id"] - 1, text, {}, 0.0 - parse_number(cost))
        for text, cost in zip(texts, firsts, strict=True)
    ]


def format_line(hypothesis: Hypothesis) -> str:
    """The line of a hypothesis. It is JSON if Moses' format cannot hold its text."""
    layout = hypothesis.layout
    if layout.notation == "json":
        return _format_json(hypothesis)
    if layout.line is not None:
        return _amend_fields(hypothesis, layout.line.split(BARS))
    if "|" in hypothesis.text and (BARS in hypothesis.text or _SPAN.search(hypothesis.text)):
        return _format_json(hypothesis)
    return _format_fields(hypothesis)


def parse_number(text: Any) -> float:
    try:
        if abs(value := float(text)) < _LARGEST:
            return value
    except (ValueError, TypeError, OverflowError):
        pass
    raise ValueError(f"{str(text)[:40]!r} is not a finite number. Fix or remove the line.")


def _parse_fields(line: str) -> Hypothesis:
    fields = line.split(BARS)
    if len(fields) < 3 or not fields[0].strip().isdecimal() or len(fields[0]) > 100:
        raise ValueError("expected 'id ||| text ||| features ||| total'. Give an n-best list.")
    scores, total, segmentation, *_ = *fields[_scores_at(fields) :], "", ""
    text, spans = _without_spans(fields[1])
    features = _parse_features(scores)
    last = fields[-1].split() if len(fields) > 4 and _SYSTEMS in fields[-1] else []
    label_end = ":" if _COLON_LABEL.search(scores) else "="
    return Hypothesis(
        sentence=int(fields[0]),
        text=text.strip(" \t"),
        tokens=split_tokens(text),
        features=features,
        total=parse_number(total.strip()) if total.strip() else 0.0,
        segmentation=spans or segmentation,
        systems=tuple(last[1:]) if last[:1] == [_SYSTEMS] else (),
        layout=Layout("pairs" if _PAIR.search(scores) else "labels", label_end, (*features,), line),
    )


def _scores_at(fields: Sequence[str]) -> int:
    """The index of the features field. Marian puts any links and word scores before it."""
    is_late = len(fields) > 4 and _MARIAN_SCORES.match(fields[-2])
    return len(fields) - 2 if is_late else 2


def _without_spans(text: str) -> tuple[str, str]:
    """A text without the spans, such as `|0-1|`, that end its phrases, and their segmentation."""
    *parts, rest = _SPAN.split(text) if "|" in text else [text]
    if not parts or rest.strip():
        return text, ""
    phrases = parts[::2]
    starts = accumulate((len(split_tokens(phrase)) for phrase in phrases), initial=0)
    return "".join(phrases), " ".join(map("{}={}".format, parts[1::2], starts))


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
            values = features[UNLABELLED] = [parse_number(item)]
        else:
            values.append(parse_number(item))
    return features


def _json_record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
        json.dumps(record, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _parse_json(line: str) -> Hypothesis:
    record = _json_record(line)
    kinds = type(record.get("id")), type(record.get("text")), type(record.get("features", {}))
    if kinds != (int, str, dict) or "\n" in record["text"]:
        example = '{"id": 0, "text": "one line", "score": -1.5}'
        raise ValueError(f"expected JSON such as {example}. Fix the line.")
    features = {
        name: list(map(parse_number, values if isinstance(values, list) else [values]))
        for name, values in record.get("features", {}).items()
    }
    pooled = record.get("pooled")
    return Hypothesis(
        sentence=record["id"],
        text=record["text"].strip(" \t"),
        tokens=split_tokens(record["text"]),
        features=features,
        total=parse_number(record.get("score", 0)),
        systems=tuple(map(str, pooled)) if isinstance(pooled, list) else (),
        layout=Layout("json", names=(*features,), line=line),
    )


def _amend_fields(hypothesis: Hypothesis, fields: list[str]) -> str:
    if int(fields[0]) != hypothesis.sentence:
        fields[0] = f"{hypothesis.sentence} "
    if added := _added_features(hypothesis):
        at = _scores_at(fields)
        old = fields[at].rstrip(" \t")
        fields[at] = f"{old} {_format_features(added, hypothesis.layout)}{fields[at][len(old) :]}"
    return BARS.join(fields)


def _format_fields(hypothesis: Hypothesis) -> str:
    scores = _format_features(hypothesis.features, hypothesis.layout)
    fields = [str(hypothesis.sentence), f"{hypothesis.text} ", scores, f"{hypothesis.total:.15g}"]
    if hypothesis.segmentation:
        fields.append(hypothesis.segmentation)
    if hypothesis.systems:
        fields.append(" ".join([_SYSTEMS, *hypothesis.systems]))
    return f" {BARS} ".join(fields)


def _format_features(features: Features, layout: Layout) -> str:
    """The features field: those that the list had in its notation, and the others in Moses'."""
    items = []
    for name, values in features.items():
        label = f"{name}= "
        if name in layout.names:
            gap = "" if layout.notation == "pairs" and len(values) == 1 else " "
            label = "" if name == UNLABELLED else f"{name}{layout.label_end}{gap}"
        items.append(label + " ".join([f"{value:.15g}" for value in values]))
    return " ".join(items)


def _format_json(hypothesis: Hypothesis) -> str:
    if (line := hypothesis.layout.line) is not None:
        record = json.loads(line) | {"id": hypothesis.sentence}
        features = _added_features(hypothesis)
    else:
        record = {"id": hypothesis.sentence, "text": hypothesis.text, "score": hypothesis.total}
        features = hypothesis.features
    if features:
        plain = {name: row[0] if len(row) == 1 else row for name, row in features.items()}
        record["features"] = record.get("features", {}) | plain
    if hypothesis.systems:
        record["pooled"] = hypothesis.systems
    return json.dumps(record, ensure_ascii=False)


def _added_features(hypothesis: Hypothesis) -> Features:
    names = hypothesis.layout.names
    return {name: values for name, values in hypothesis.features.items() if name not in names}
