"""The stages that train word models, on pairs and on any text that has no translation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.engine_protocol import Tuning
from pipeline.experiments.decoder_plan import metric_for
from pipeline.experiments.shared_options import RescoringRuns, Running
from rescoring.expansion.settings import Expansion
from rescoring.models.model_table import WORD_MODELS, trainer_of
from rescoring.models.trainer_protocol import WordModelTrainer
from tasks.framework.options import Options
from tasks.framework.stage import File, Stage
from tasks.stages.decoding import Decode
from tasks.stages.links import Align
from tasks.stages.monolingual import AddBackTranslations, BackwardText, Monolingual
from tasks.stages.translation import DecoderParts, TrainLanguageModel, TrainTables, Tune
from tasks.stages.word_models import MODEL, Model, TextFiles, TrainWordModel
from third_party.aligners.aligner_table import ALIGNERS

_ENSEMBLED = "seq2seq"
_BACKWARD_SEARCH: dict[str, Any] = dict(distortion_limit=8, pop_limit=100)
"""No reorderer helps the backward system, and it has much text to translate."""
_BACKWARD_ORDER = 4


class PlannedModel(NamedTuple):
    """A word model that may not exist yet, with what a plan needs to know about it."""

    kind: str
    file: Model
    can_draft: bool = False

    @classmethod
    def of(cls, trainer: WordModelTrainer, file: File) -> "PlannedModel":
        return cls(WORD_MODELS.name_of(trainer), file, trainer.can_draft)


def word_model(
    options: Options, kind: str, text: TextFiles, dev: TextFiles | None = None, **changes: Any
) -> PlannedModel:
    """A model to train, with the `model_` options and any changes to them."""
    trainer = options.settings(WORD_MODELS, kind=kind, **changes)
    if trainer.reads != "source":
        text = text._replace(sources=None)
        dev = dev and dev._replace(sources=None)
    stage = TrainWordModel(options.settings(Running).workspace, trainer, text, dev)
    return PlannedModel.of(trainer, stage / MODEL)


def rescoring_models(
    options: Options,
    pairs: TextFiles,
    monolingual: Monolingual | None,
    back: Decode | None = None,
    **changes: Any,
) -> list[PlannedModel]:
    """The neural models of `rescore_models` that this text can train."""
    runs: RescoringRuns = options.settings(RescoringRuns)
    first = options.settings(Running).seed
    loose = options.settings(Expansion).uses_list_bag
    return [
        word_model(
            options,
            kind,
            *text_for(kind, pairs, monolingual, back),
            seed=first + member,
            loose=loose,
            **changes,
        )
        for kind in runs.kinds
        if pairs.sources or trainer_of(kind).reads != "source"
        for member in range(runs.rescore_ensemble if kind == _ENSEMBLED else 1)
    ]


def text_for(
    kind: str, pairs: TextFiles, monolingual: Monolingual | None, back: Decode | None = None
) -> tuple[TextFiles, TextFiles | None]:
    """A model's training text, and any dev text. None learns to write a machine's sentences.

    `back` is the monolingual text's translation, if other pairs than these are to make it.
    """
    trainer = trainer_of(kind)
    if not monolingual or trainer.writes_source:
        return pairs, None
    if trainer.reads == "source" and pairs.sources:
        back = back or translated_back(pairs.sentences, pairs.sources, monolingual)
        return AddBackTranslations(monolingual.workspace, pairs, back).files
    return pairs._replace(sentences=monolingual / "train", sources=None), None


def translated_back(targets: File, sources: File, monolingual: Monolingual) -> Decode:
    """The text in the source language, by a system of the built-in engine that the pairs train."""
    space = monolingual.workspace
    engine = BuiltinEngine()
    sides = BackwardText(space, targets, monolingual), BackwardText(space, sources)
    tables = TrainTables(space, engine, *sides, Align(space, *sides, ALIGNERS.from_options({})))
    ngrams = TrainLanguageModel(space, engine, sides[1], _BACKWARD_ORDER)
    parts = DecoderParts(tables, (ngrams,), **_BACKWARD_SEARCH)
    return Decode(space, Tune(space, parts, Tuning(), metric_for(parts)), "test", 1)


def refuse_idle_model_options(options: Options, goals: Sequence[Stage]) -> None:
    stages = (stage for goal in goals for stage in goal.ancestry)
    trainers = [stage.trainer for stage in stages if isinstance(stage, TrainWordModel)]
    if not all(trainer.is_decoder_lm for trainer in trainers):
        options.refuse_idle(WORD_MODELS, trainers)
