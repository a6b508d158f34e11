"""`r2l`: a seq2seq model that writes right to left, and so errs elsewhere (Liu et al. 2016)."""

from rescoring.models.seq2seq.trainer import Seq2seqTrainer
from rescoring.models.trainer_protocol import TrainingText


class RightToLeftTrainer(Seq2seqTrainer):
    goes_left_to_right = False

    def oriented(self, text: TrainingText) -> TrainingText:
        """The text backwards, and its source too, since attention starts near the diagonal."""
        return TrainingText(*([words[::-1] for words in side or []] for side in text))
