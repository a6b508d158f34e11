"""The stages of a system that is trained once more, on train and dev together."""

from functools import cached_property

from pipeline.experiments.full.phrase_based_stages import PhraseBasedStages
from pipeline.experiments.full.system_stages import SystemStages
from pipeline.experiments.full.systems import (
    SystemDesign,
)
from pipeline.experiments.model_plan import (
    PlannedModel,
    translated_back,
)
from pipeline.experiments.rescoring_plan import rescoring_again
from tasks.framework.options import Options
from tasks.framework.stage import File
from tasks.stages.decoding import DecodeOrders, DecodeOrdersAgain
from tasks.stages.rescoring import Choose
from tasks.stages.translation import DecoderSystem, KeepWeights
from tasks.stages.word_models import OUTPUT


class FinalStages(PhraseBasedStages):
    """New tables and models, with the `first` systems' preparation, reorderer and weights.

    Dev is in their training text, so they never translate it, and nothing is tuned again.
    """

    def __init__(self, options: Options, first: SystemStages) -> None:
        rivals = [FinalStages(options, rival) for rival in first.rivals]
        super().__init__(options, first.shared.with_dev(), first.metric, rivals)
        self._first = first

    def decoder(self, design: SystemDesign, seed: int) -> DecoderSystem:
        return KeepWeights(self._space, self._parts(design), self._first.decoder(design, seed))

    def output(self, design: SystemDesign, seed: int, split: str) -> File:
        first = self._first.output(design, seed, split).stage
        if isinstance(first, Choose):
            return rescoring_again(first, self._lists(design, seed, split), self._models) / OUTPUT
        if isinstance(first, DecodeOrders):
            system = self.decoder(design, seed), first.reorderer, first.count
            return DecodeOrdersAgain(self._space, *system, first) / OUTPUT
        return self._decoded(design, seed, split, 1) / OUTPUT

    @cached_property
    def word_models(self) -> list[PlannedModel]:
        """Any monolingual text keeps the sources that the first pairs gave it."""
        source, target = self._first.shared.sides()
        text = self._first.shared.monolingual
        back = text and translated_back(target / "train", source / "train", text)
        return self._neural_models(back)
