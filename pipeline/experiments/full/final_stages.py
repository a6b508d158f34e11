"""The stages of a system that is trained once more, on train and dev together."""

from functools import cached_property

from pipeline.experiments.full.phrase_based_stages import PhraseBasedStages
from pipeline.experiments.full.system_stages import SystemStages
from pipeline.experiments.full.systems import SystemDesign
from pipeline.experiments.model_plan import PlannedModel, translated_back
from pipeline.experiments.rescoring_plan import rescoring_again
from tasks.framework.options import Options
from tasks.framework.stage import File
from tasks.stages.decoding import DecodeOrders, DecodeOrdersAgain
from tasks.stages.final_length import HoldLength
from tasks.stages.rescoring import Choose
from tasks.stages.translation import DecoderSystem, KeepWeights
from tasks.stages.word_models import OUTPUT


class FinalStages(PhraseBasedStages):
    """New tables and models, with the `first` systems' preparation, reorderer and weights.

    Dev is in their training text, so nothing is tuned again. Only the word penalty moves, so that
    the output stays as long as the first system's.
    """

    def __init__(self, options: Options, first: SystemStages) -> None:
        rivals = [FinalStages(options, rival) for rival in first.rivals]
        super().__init__(options, first.shared.with_dev("all"), first.metric, rivals)
        self._rehearsal = PhraseBasedStages(options, first.shared.with_dev("most"), first.metric)
        self._first = first

    def decoder(self, design: SystemDesign, seed: int) -> DecoderSystem:
        first = self._first.decoder(design, seed)
        held = HoldLength(self._space, self._rehearsal._parts(design), first)
        return KeepWeights(self._space, self._parts(design), held)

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
