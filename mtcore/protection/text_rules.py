"""What a corpus shows about the text that a system will meet, and about how to write it."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import regex

from mtcore.io.writing import write_json
from mtcore.protection.numbers import NumberMarks, spells_small_numbers
from mtcore.protection.sentences import learn_run_ons
from mtcore.text.languages import lower
from mtcore.text.tokens import Sentence
from mtcore.text.truecasing import Truecaser
from mtcore.text.word_list import Finder, finder, listed

QUOTATION_MARK = regex.compile(r"""["“„«「]|(?<!\S)['‘]|&quot;|&apos; """)
_QUOTATION = regex.compile(
    r"""(?|(“)[^“”]++(”)|(„)[^„“”]++([“”])|(«\s?+)[^«»]+?(\s?»)|(»)[^«»]++(«)|(「)[^「」]++(」)"""
    r"""|(?<!\w)(")[^"]++(")|(?<!\S)(‘)[^‘’]++(’)(?!\w)|(?<!\S)(')[^'\s][^']*+(')(?!\w))"""
)


@dataclass(frozen=True)
class TextRules:
    """Its words are those of the source. Each list of them is `listed` in one string."""

    language: str | None = None
    words: str | None = None
    """Those of train, in lower case. With None, any word counts as known."""
    added_words: str = ""
    """Those that a system learned later, from dev."""
    capitalised: str = ""
    """The usual spellings that have a capital, in the order of their lower case."""
    acronyms: str = ""
    """The words that train has all in capitals."""
    run_ons: Sequence[str] = ()
    small_are_free: bool = False
    """Whether a number under 100 may become a word, or a word such a number."""
    source_marks: NumberMarks = NumberMarks()  # noqa: RUF009
    target_marks: NumberMarks = NumberMarks()  # noqa: RUF009
    quotation: tuple[str, str] = ('"', '"')

    @classmethod
    def learn(
        cls,
        source: Sequence[Sentence],
        target: Sequence[Sentence],
        target_lines: Iterable[str],
        language: str | None,
    ) -> "TextRules":
        """The rules of some pairs of sentences, and of some target lines as people write them."""
        types = set(chain.from_iterable(source))
        usual = Truecaser.learn(source, language).usual
        quotations = Counter(chain.from_iterable(map(_QUOTATION.findall, target_lines)))
        return cls(
            language,
            words=listed(lower(word, language) for word in types),
            capitalised=capitalised_among(usual, language),
            acronyms=listed(filter(str.isupper, types)),
            run_ons=learn_run_ons(source, target),
            small_are_free=spells_small_numbers(source, target),
            source_marks=NumberMarks.learn(source),
            target_marks=NumberMarks.learn(target),
            quotation=quotations.most_common(1)[0][0] if quotations else cls.quotation,
        )

    def with_words(self, sentences: Iterable[Sentence]) -> "TextRules":
        words = (lower(word, self.language) for word in chain.from_iterable(sentences))
        return replace(self, added_words=listed(word for word in words if not self.knows(word)))

    def knows(self, word: str) -> bool:
        if self.words is None or self._word(word):
            return True
        key = lower(word, self.language)
        return bool(self._word(key) or self._added_word(key))

    def usual_spelling(self, word: str) -> str:
        key = lower(word, self.language)
        return self._capitalised(key) or key

    def is_usually_lower(self, word: str) -> bool:
        return bool(self._word(self.usual_spelling(word)))

    def is_stressed(self, capitals: str) -> bool:
        """Whether a word in capitals is one that train has, but never so."""
        is_known = len(capitals) > 1 and self._word(lower(capitals, self.language))
        return bool(is_known and not self._acronym(capitals))

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> "TextRules":
        values = json.loads(path.read_bytes())
        marks = {key: NumberMarks(*values[key]) for key in ("source_marks", "target_marks")}
        return cls(**values | marks | {"quotation": tuple(values["quotation"])})

    @cached_property
    def _word(self) -> Finder:
        return finder(self.words or "")

    @cached_property
    def _added_word(self) -> Finder:
        return finder(self.added_words)

    @cached_property
    def _acronym(self) -> Finder:
        return finder(self.acronyms)

    @cached_property
    def _capitalised(self) -> Finder:
        return finder(self.capitalised, partial(lower, language=self.language))


def capitalised_among(usual: Iterable[str], language: str | None) -> str:
    return listed((w for w in usual if not w.islower()), partial(lower, language=language))
