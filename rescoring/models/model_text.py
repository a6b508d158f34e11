"""The text of a word model: read, and prepared as its training text was."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rescoring.models.trainer_protocol import TrainingText
from rescoring.wordmodel import WordModel
from third_party.corpus_sides import read_one_side, read_sides
from third_party.learn_preparation import SideText, prepare
from third_party.preparation import NO_PREPARATIONS, UNRECORDED, Hints, Preparation, Preparations

_AS_IT_IS = Preparation(form="given", straightens=False)


class PreparedText(NamedTuple):
    text: TrainingText
    preparations: Preparations


def prepare_text(target: SideText, source: SideText | None = None) -> PreparedText:
    """A word model's training text, and the preparations that it teaches."""
    preparation, sentences = prepare(target)
    if source is None:
        return PreparedText(TrainingText(sentences), Preparations(target=preparation))
    source_preparation, sources = prepare(source)
    preparations = Preparations(source_preparation, preparation)
    return PreparedText(TrainingText(sentences, sources), preparations)


def read_text(
    text: Path, source: Path | None, encoding: str, hints: tuple[Hints, Hints]
) -> tuple[SideText, SideText | None]:
    """Sentences, and any sources of theirs."""
    if source is None:
        return read_one_side(text, "target", hints[1], encoding), None
    return read_sides(source, text, hints, encoding)[::-1]


def words_of(target: SideText, source: SideText | None, preparations: Preparations) -> TrainingText:
    """More text, prepared as a model's own was."""
    sources = source.words(preparations.source or UNRECORDED) if source else None
    return TrainingText(target.words(preparations.target or UNRECORDED), sources)


def preparations_for(models: Sequence[WordModel], hints: tuple[Hints, Hints]) -> Preparations:
    """For each side, that of the first model that has one, as the user's hints amend it.

    Pretrained models have none, and read text as it is.
    """
    saved = [getattr(model, "preparations", NO_PREPARATIONS) for model in models]
    firsts = (next(filter(None, (pair[side] for pair in saved)), _AS_IT_IS) for side in range(2))
    return Preparations(*map(Preparation.with_hints, firsts, hints))
