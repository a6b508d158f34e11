"""The stages of each system on an end-to-end engine."""

from mtcore.engine.engine_protocol import EndToEndEngine
from mtcore.errors import LopsideError
from pipeline.experiments.full.system_stages import SystemStages
from pipeline.experiments.full.systems import NEXT_ORDERS, SystemDesign, end_to_end_systems
from pipeline.experiments.model_plan import PlannedModel, text_for, word_model
from pipeline.experiments.shared_options import Running
from rescoring.models.ngram import NGRAM
from tasks.stages.end_to_end import RunEngine, TrainEngine
from tasks.stages.metric import ChooseMetric
from tasks.stages.word_models import TextFiles


class EndToEndStages(SystemStages):
    _engine: EndToEndEngine

    def designs(self, has_lists: bool) -> list[SystemDesign]:
        if self._settings.source_orders > 1:
            raise LopsideError("source_orders needs a phrase-based engine. Leave it out.")
        if NEXT_ORDERS in self._settings.rescore_pool:
            raise LopsideError(f"{NEXT_ORDERS} needs a phrase-based engine. Leave it out.")
        return end_to_end_systems(self._engine.writes_lists or has_lists)

    def _choose_metric(self) -> ChooseMetric:
        output = self.output(self.baseline, self._options.settings(Running).seed, "dev")
        return ChooseMetric(self._space, output, self._target / "dev")

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> RunEngine:
        """The stage that runs the engine.

        All systems ask for lists of one size, since that may set the engine's beam.
        """
        engine = self._engine
        sides = self.shared.sides(design.reordered)
        model = TrainEngine(self._space, engine.trainer, engine.training_files, *sides, seed)
        size = self._settings.rescore_nbest if engine.writes_lists else 1
        return RunEngine(self._space, engine, engine.translation_files, model, split, size)

    def _language_models(self) -> list[PlannedModel]:
        text = text_for(NGRAM, TextFiles(self._target / "train"), self.shared.monolingual)
        return [word_model(self._options, NGRAM, *text, order=self._settings.lm_order)]
