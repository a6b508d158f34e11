"""N-best lists of raw text: models see tokens, and the lists keep the user's own text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from mtcore.formats.nbest import Entry, Features, NbestList, Notation
from mtcore.text.languages import lower
from mtcore.text.tokens import Sentence
from mtcore.text.truecasing import at_starts, detruecase
from third_party.moses_tokenizer import detokenize, splitter


def tokenised(entries: NbestList, language: str, source: Sentence) -> NbestList:
    sentences = [splitter(language)(entry.text) for entry in entries]
    lowered = partial(lower, language=language)
    inner = {token for tokens in sentences for token in at_starts(tokens, lowered)}
    writer = _Writer(language, inner | set(source) | ({"I"} if language == "en" else set()))
    return [_RawEntry(*pair, writer) for pair in zip(entries, sentences, strict=True)]


class _Writer(NamedTuple):
    language: str
    true_forms: set[str]  # spellings that do not owe a capital to the start of a sentence

    def write(self, tokens: Sentence, like: str) -> str:
        """Detokenised, with capitals at the starts of sentences if the text `like` has one."""
        language, kept = self
        words = [lower(t, language) if t.istitle() and t not in kept else t for t in tokens]
        has_capital = next(filter(str.isalpha, like), "").isupper()
        return detokenize(detruecase(words, language) if has_capital else words, language)


@dataclass(frozen=True, slots=True)
class _RawEntry:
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
    def phrase_starts(self) -> set[int]:
        """None, since a segmentation would count other tokens."""
        return set()

    def with_features(self, features: Mapping[str, Sequence[float]]) -> "_RawEntry":
        return replace(self, entry=self.entry.with_features(features))

    def with_tokens(self, tokens: Sentence, changed: Features) -> "_RawEntry":
        return self._wrap(self.entry.with_tokens([self.writer.write(tokens, self.text)], changed))

    def unscored(self, tokens: Sentence) -> "_RawEntry":
        return self._wrap(self.entry.unscored([self.writer.write(tokens, self.text)]))

    def renumbered(self, sentence: int) -> "_RawEntry":
        return replace(self, entry=self.entry.renumbered(sentence))

    def __str__(self) -> str:
        return str(self.entry)

    def _wrap(self, entry: Entry) -> "_RawEntry":
        return _RawEntry(entry, splitter(self.writer.language)(entry.text), self.writer)
