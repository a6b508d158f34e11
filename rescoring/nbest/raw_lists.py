"""N-best lists of a user's own text: models see prepared words, and the lists keep their text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from mtcore.formats.nbest import Entry, Features, NbestList, Notation
from mtcore.text.habits import learn_quotes
from mtcore.text.languages import capitalised, language_of, lower
from mtcore.text.tokens import Sentence
from mtcore.text.truecasing import at_starts
from mtcore.text.unicode_forms import standard_form
from third_party.preparation import Hints, Preparation

_HYPOTHESES_TO_TELL_BY = 5


def prepared(entries: NbestList, preparation: Preparation, source: Sentence) -> NbestList:
    """The list, with the words that models read as its hypotheses' tokens."""
    texts = [entry.text for entry in entries]
    first = texts[:_HYPOTHESES_TO_TELL_BY]
    is_raw = 2 * sum(map(preparation.is_raw, first)) > len(first)
    if not is_raw and standard_form(whole := "\n".join(texts), preparation.straightens) == whole:
        return entries
    preparation = preparation.with_hints(Hints(tokenize=is_raw))
    habits = preparation.habits._replace(quotes=learn_quotes(texts))
    sentences = list(map(preparation.words, texts))
    true_forms = _true_forms(sentences, source, preparation.language)
    writer = _Writer(replace(preparation, habits=habits), true_forms)
    return [_PreparedEntry(*pair, writer) for pair in zip(entries, sentences, strict=True)]


def _true_forms(sentences: list[Sentence], source: Sentence, language: str | None) -> set[str]:
    """The spellings that do not owe a capital to the start of a sentence."""
    lowered = partial(lower, language=language)
    inner = {token for tokens in sentences for token in at_starts(tokens, lowered)}
    return inner | set(source) | ({"I"} if language_of(language) == "en" else set())


class _Writer(NamedTuple):
    preparation: Preparation
    true_forms: set[str]

    @property
    def is_raw(self) -> bool:
        return self.preparation.form == "raw"

    def write(self, tokens: Sentence, like: str) -> str:
        """A new hypothesis. A raw one has capitals at its starts if the text `like` has."""
        if not self.is_raw:
            return self.preparation.habits.with_quotes(" ".join(tokens))
        language, kept = self.preparation.language, self.true_forms
        words = [lower(t, language) if t.istitle() and t not in kept else t for t in tokens]
        if next(filter(str.isalpha, like), "").isupper():
            words = at_starts(words, partial(capitalised, language=language))
        return self.preparation.write(words)


@dataclass(frozen=True, slots=True)
class _PreparedEntry:
    entry: Entry
    tokens: Sentence
    writer: _Writer

    @property
    def sentence(self) -> int:
        return self.entry.sentence

    @property
    def text(self) -> str:
        return self.entry.text

    @property
    def features(self) -> Features:
        return self.entry.features

    @property
    def notation(self) -> Notation:
        return self.entry.notation

    @property
    def total(self) -> float:
        return self.entry.total

    @property
    def systems(self) -> list[str]:
        return self.entry.systems

    @property
    def phrase_starts(self) -> set[int]:
        """None where the segmentation would count other tokens."""
        return self.entry.phrase_starts if len(self.tokens) == len(self.entry.tokens) else set()

    def with_features(self, features: Mapping[str, Sequence[float]]) -> "_PreparedEntry":
        return replace(self, entry=self.entry.with_features(features))

    def with_systems(self, names: Sequence[str]) -> "_PreparedEntry":
        return replace(self, entry=self.entry.with_systems(names))

    def with_tokens(self, tokens: Sentence, changed: Features) -> "_PreparedEntry":
        return self._rewritten(tokens, lambda text: self.entry.with_tokens(text, changed))

    def sibling(self, tokens: Sentence, features: Features, total: float) -> "_PreparedEntry":
        return self._rewritten(tokens, lambda text: self.entry.sibling(text, features, total))

    def renumbered(self, sentence: int) -> "_PreparedEntry":
        return replace(self, entry=self.entry.renumbered(sentence))

    def __str__(self) -> str:
        return str(self.entry)

    def _rewritten(self, tokens: Sentence, make: Callable[[Sentence], Entry]) -> "_PreparedEntry":
        entry = make([self.writer.write(tokens, self.text)])
        return _PreparedEntry(entry, self.writer.preparation.words(entry.text), self.writer)
