"""N-best lists of a user's own text: models see prepared words, and the lists keep their text."""

from dataclasses import dataclass, replace
from functools import partial

from mtcore.formats.nbest import Hypothesis, NbestList, Speller
from mtcore.text.habits import learn_quotes
from mtcore.text.languages import capitalised, language_of, lower
from mtcore.text.tokens import Sentence, split_tokens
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
    speller = _Speller(replace(preparation, habits=habits), true_forms)
    return [_with_words(*pair, speller) for pair in zip(entries, sentences, strict=True)]


def unprepared(entries: NbestList) -> NbestList:
    """The list with the tokens of its own text again, as reading it from a file would give."""
    return [
        e._replace(tokens=split_tokens(e.text), speller=None) if e.speller else e for e in entries
    ]


def _with_words(entry: Hypothesis, words: Sentence, speller: Speller) -> Hypothesis:
    """The hypothesis with these tokens. It loses a segmentation that counts other ones."""
    segmentation = entry.segmentation if len(words) == len(entry.tokens) else ""
    return entry._replace(tokens=words, segmentation=segmentation, speller=speller)


def _true_forms(sentences: list[Sentence], source: Sentence, language: str | None) -> set[str]:
    """The spellings that do not owe a capital to the start of a sentence."""
    lowered = partial(lower, language=language)
    inner = {token for tokens in sentences for token in at_starts(tokens, lowered)}
    return inner | set(source) | ({"I"} if language_of(language) == "en" else set())


@dataclass(frozen=True)
class _Speller:
    """Writes new hypotheses as the others of their list are written."""

    preparation: Preparation
    true_forms: set[str]

    def __call__(self, tokens: Sentence, like: str) -> tuple[str, Sentence]:
        text = self._write(tokens, like)
        return text, self.preparation.words(text)

    def _write(self, tokens: Sentence, like: str) -> str:
        """The text of the tokens. Raw text has capitals at its starts if the text `like` has."""
        if self.preparation.form != "raw":
            return self.preparation.habits.with_quotes(" ".join(tokens))
        language = self.preparation.language
        kept = self.true_forms
        words = [lower(t, language) if t.istitle() and t not in kept else t for t in tokens]
        if next(filter(str.isalpha, like), "").isupper():
            words = at_starts(words, partial(capitalised, language=language))
        return self.preparation.write(words)
