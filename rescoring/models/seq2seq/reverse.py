"""`reverse`: a seq2seq model of the source given the translation.

As the channel of a noisy-channel model (Yee et al. 2019), it punishes a translation that leaves
part of the source uncovered, which a forward model rewards.
"""

from rescoring.models.seq2seq.trainer import Seq2seqTrainer
from rescoring.models.trainer_protocol import TrainingText


class ReverseTrainer(Seq2seqTrainer):
    goes_left_to_right = False
    writes_source = True

    def oriented(self, text: TrainingText) -> TrainingText:
        return TrainingText(text.sources or [], text.sentences)
