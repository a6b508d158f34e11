"""A hypothesis of an n-best list, as a record with numeric features."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from mtcore.text.tokens import Sentence, split_tokens

Features = dict[str, list[float]]
Notation = Literal["labels", "pairs", "json"]
"""How features are written: Moses' `name= 1 2`, cdec's and Joshua's `name=1`, or in JSON."""
Speller = Callable[[Sentence, str], tuple[str, Sentence]]
"""From new tokens and a text to write them like, their text and the tokens that it gives."""

_PHRASE = re.compile(r"[0-9]+(?:-[0-9]+)?=([0-9]{1,6})(?:-[0-9]+)?")


class Layout(NamedTuple):
    """How a hypothesis stood in its file, so that writing it again loses nothing."""

    notation: Notation = "labels"
    label_end: str = "="
    names: tuple[str, ...] = ()  # of the features that it had there
    line: str | None = None  # for as long as it has that line's text


class Hypothesis(NamedTuple):
    """One translation of a sentence. New values are rounded as a file would round them."""

    sentence: int
    text: str
    tokens: Sentence
    """The text as models read it."""
    features: Features
    total: float = 0.0
    """The decoder's score, or 0 where the list has none."""
    segmentation: str = ""
    """The decoder's phrases, as Moses' `source=target` spans."""
    systems: tuple[str, ...] = ()
    """The names of the pooled systems, if it is the first hypothesis of a pool's list."""
    layout: Layout = Layout()
    speller: Speller | None = None
    """For a list whose text is not its tokens with spaces between."""

    @classmethod
    def of(
        cls, sentence: int, tokens: Sentence, features: Features, total: float, phrases: str = ""
    ) -> "Hypothesis":
        return cls(
            sentence, " ".join(tokens), tokens, _all_rounded(features), _rounded(total), phrases
        )

    @classmethod
    def of_text(cls, sentence: int, text: str, features: Features, total: float) -> "Hypothesis":
        return cls.of(sentence, split_tokens(text), features, total)._replace(
            text=text.strip(" \t")
        )

    @property
    def phrase_starts(self) -> set[int]:
        """The first token of each phrase, where the list has the decoder's segmentation."""
        return set(map(int, _PHRASE.findall(self.segmentation)))

    def with_features(self, features: Mapping[str, Sequence[float]]) -> "Hypothesis":
        return self._replace(features=self.features | _all_rounded(features))

    def with_tokens(self, tokens: Sentence, changed: Features) -> "Hypothesis":
        """A copy with new text and some new feature values, and with no segmentation."""
        text = " ".join(tokens)
        if self.speller:
            text, tokens = self.speller(tokens, self.text)
        features = self.features | _all_rounded(changed)
        layout = self.layout._replace(line=None)
        return self._replace(
            text=text, tokens=tokens, features=features, segmentation="", systems=(), layout=layout
        )

    def sibling(self, tokens: Sentence, features: Features, total: float) -> "Hypothesis":
        """Another hypothesis for its sentence, in its notation."""
        return self._replace(features={}, total=_rounded(total)).with_tokens(tokens, features)


NbestList = list[Hypothesis]


def systems_of(entries: NbestList) -> tuple[str, ...]:
    """The names of the systems that were pooled into a list, if any were."""
    return next((entry.systems for entry in entries if entry.systems), ())


def concatenated(sentence: int, pieces: Sequence[Hypothesis]) -> Hypothesis:
    """One hypothesis from those for the pieces of a sentence, with their scores summed."""
    tokens = [token for piece in pieces for token in piece.tokens]
    rows = {name: [piece.features[name] for piece in pieces] for name in pieces[0].features}
    features: Features = {name: list(map(sum, zip(*rows[name], strict=True))) for name in rows}
    return Hypothesis.of(sentence, tokens, features, sum(piece.total for piece in pieces))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def _all_rounded(features: Mapping[str, Sequence[float]]) -> Features:
    return {name: list(map(_rounded, values)) for name, values in features.items()}
