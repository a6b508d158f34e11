"""The stages of each system on a phrase-based engine."""

from functools import partial

from mtcore.engine.engine_protocol import PhraseBasedEngine, Tuning
from pipeline.experiments.decoder_plan import metric_for
from pipeline.experiments.full.system_stages import Member, SystemStages
from pipeline.experiments.full.systems import SystemDesign, phrase_based_systems
from pipeline.experiments.model_plan import PlannedModel
from rescoring.models.ngram import NGRAM
from tasks.framework.stage import File, Stage
from tasks.stages.decoding import Decode, DecodeNextOrders, DecodeOrders
from tasks.stages.metric import ChooseMetric
from tasks.stages.text import Sample
from tasks.stages.translation import (
    DecoderParts,
    DecoderSystem,
    KeepWeights,
    TrainLanguageModel,
    TrainTables,
    Tune,
)
from tasks.stages.word_models import OUTPUT

_WIDE_POP_LIMIT = 400
_STEPS_OF_CURVE = (4, 2)
_ORDERS_TO_POOL = 5
"""Of each sentence, unless `source_orders` says otherwise."""


class PhraseBasedStages(SystemStages):
    _engine: PhraseBasedEngine

    def designs(self, has_lists: bool) -> list[SystemDesign]:
        has_pieces = self.shared.preprocessing.pieces
        return phrase_based_systems(self._engine.has_lop_feature and not has_pieces)

    def decoder(self, design: SystemDesign, seed: int) -> DecoderSystem:
        optimiser = self._options.given(Tuning, "optimiser") or self._engine.default_optimiser
        tuning = self._options.settings(Tuning, optimiser=optimiser, seed=seed)
        return Tune(
            self._space, self._parts(design), tuning, self.metric, not self._settings.pop_limit
        )

    def learning_curve(self, seed: int) -> dict[float, File]:
        tuned = self.decoder(self.baseline, seed)
        tables = tuned.parts.tables
        curve = {}
        for step in _STEPS_OF_CURVE:
            sample = partial(Sample, self._space, step=step)
            sides = {name: sample(getattr(tables, name)) for name in ("source", "target", "links")}
            ngrams = tuple(m.clone(text=sample(m.text)) for m in tuned.parts.language_models)
            parts = tuned.parts._replace(tables=tables.clone(**sides), language_models=ngrams)
            system = KeepWeights(self._space, parts, tuned)
            curve[1 / step] = Decode(self._space, system, "dev", 1) / OUTPUT
        return curve | {1.0: self.output(self.baseline, seed, "dev")}

    def _parts(self, design: SystemDesign) -> DecoderParts:
        source, target = self.shared.sides(design.reordered)
        links = self.shared.table_links(design.reordered)
        return DecoderParts(
            TrainTables(self._space, self._engine, source, target, links),
            self._ngrams,
            self._settings.distortion_limit,
            self._settings.pop_limit or _WIDE_POP_LIMIT,
            design.msd,
            self.shared.reorderer if design.lop_feature else None,
        )

    def _choose_metric(self) -> ChooseMetric:
        return metric_for(self._parts(self.baseline))

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        count = self._settings.source_orders
        if not (design.reordered and count > 1):
            return super()._best(design, seed, split)
        system = self.decoder(design, seed), self.shared.reorderer
        stage = DecodeOrders(self._space, *system, count, self.metric)
        return stage / (OUTPUT if split == "test" else split)

    def _pool(self, design: SystemDesign, seed: int, split: str, size: int) -> list[Member]:
        pool = super()._pool(design, seed, split, size)
        if self._pools_orders:
            count = self._settings.source_orders
            system = self.decoder(design, seed), self.shared.reorderer
            count = count if count > 1 else _ORDERS_TO_POOL
            stage = DecodeNextOrders(self._space, *system, count, split, size)
            pool.append(Member(stage, self.shared.preprocessing))
        return pool

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        return Decode(self._space, self.decoder(design, seed), split, nbest)

    def _language_models(self) -> list[PlannedModel]:
        return [PlannedModel(NGRAM, model.file) for model in self._ngrams]

    @property
    def _ngrams(self) -> tuple[TrainLanguageModel, ...]:
        """That of the pairs, and any second one."""
        texts = filter(None, (self._target, self.shared.second_text))
        order = self._settings.lm_order
        return tuple(TrainLanguageModel(self._space, self._engine, text, order) for text in texts)
