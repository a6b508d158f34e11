"""The references of n-best lists, and the rules by which hypotheses are compared with them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from mtcore.errors import LopsideError
from mtcore.formats.bitext import read_translations
from mtcore.formats.weights import Weights, notes_of
from mtcore.io.reading import name_of
from mtcore.text.raw_signs import is_raw_text
from mtcore.text.subword_marks import CONTINUES, WORD_START, join_pieces
from mtcore.text.tokens import plain_form, split_tokens
from third_party.preparation import NO_HINTS, Hints
from third_party.sacrebleu_scoring import Scoring, ScoringRules

_LINES_TO_TELL_BY = 1000

Files = tuple[Path | None, Path] | None
"""Those of some lists and of their reference, for an error to name."""


class ScoringOptions(NamedTuple):
    """What a user said about scoring. Whatever is left open follows from the text."""

    hints: Hints = NO_HINTS
    lowercase: bool = False
    tokenizer: str | None = None

    def rules(self, *texts: Sequence[str]) -> ScoringRules:
        """The rules for these texts. BLEU tokenises as their language needs, if any is raw."""
        samples = [list(map(plain_form, lines[:_LINES_TO_TELL_BY])) for lines in texts]
        language, is_raw = self.hints
        if is_raw or (is_raw is None and any(map(is_raw_text, samples))):
            return ScoringRules.for_text(samples[0], self.lowercase, self.tokenizer, language)
        return ScoringRules(self.lowercase, self.tokenizer or "none", language)

    def rules_for(self, weights: Weights | None, texts: Sequence[str]) -> ScoringRules:
        """The rules that the weights were tuned with, or else those that suit the texts."""
        if not (noted := notes_of(weights).get("scoring")):
            return self.rules(texts)
        rules = ScoringRules(**noted)
        tokenizer = self.tokenizer or rules.tokenizer
        return replace(rules, lowercase=self.lowercase or rules.lowercase, tokenizer=tokenizer)

    def read(
        self, paths: Sequence[Path], encoding: str = "utf-8", hypotheses: Sequence[str] = ()
    ) -> Scoring:
        """The scoring against the references in these files."""
        if not paths:
            raise LopsideError("There is no reference. Give the file of one or more.")
        columns = read_translations(paths, encoding, self.hints.language)
        texts = [list(map(without_pieces, column.lines)) for column in columns]
        hints = self.hints._replace(language=self.hints.language or columns[0].language)
        return Scoring(texts, self._replace(hints=hints).rules(texts[0], hypotheses))


AS_IT_IS = ScoringOptions(Hints(tokenize=False))
"""For text that an experiment has already prepared."""


def note_of(rules: ScoringRules) -> dict[str, Any]:
    """What a file of weights keeps of the rules, for `ScoringOptions.rules_for`."""
    return {"scoring": asdict(rules)}


def without_pieces(line: str) -> str:
    """The line with any subword pieces joined."""
    if WORD_START in line or CONTINUES in line:
        return " ".join(join_pieces(split_tokens(line)))
    return line


def references_for(size: int, scoring: Scoring, files: Files) -> Scoring:
    """The scoring, with one reference for each of `size` lists."""
    surplus = (line for lines in scoring.references for line in lines[size:])
    if not 0 < size <= scoring.size or any(map(str.strip, surplus)):
        lists, reference = map(name_of, files) if files else ("the input", "the reference")
        raise LopsideError(
            f"{lists} has lists for {size} sentences but {reference} has {scoring.size} lines. "
            "Give a line for each id, counted from 0."
        )
    return scoring if size == scoring.size else scoring.take(range(size))
