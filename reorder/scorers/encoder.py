"""The `encoder` scorer: a pair head on a fine-tuned Hugging Face encoder. It needs no tags."""

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.locations import Location
from mtcore.io.model_file import ModelFile
from mtcore.settings import setting
from reorder.examples import Examples
from reorder.scorers.scorer_protocol import PairScorer, ScorerTrainer, Trained
from third_party.extras import require_extra
from third_party.pretrained_models import hub_model, try_loading


class EncoderTrainer(ScorerTrainer):
    # Stage names and checkpoints hold what the encoder contains, and not where it is.
    encoder: str = setting(
        "FacebookAI/xlm-roberta-base", "the encoder's Hugging Face name or folder", in_name=False
    )
    encoder_layers: int | None = setting(None, "keep only the encoder's first layers", low=1)

    uses_gpu = scores_on_gpu = True

    @property
    def pretrained(self) -> Location:
        return hub_model(self.encoder)

    def check(self) -> None:
        super().check()
        require_extra("transformers", "encoder")
        try_loading("third_party.huggingface:load_encoder", self.encoder, self.encoder_layers)

    def train(self, train: Examples, dev: Examples, checkpoint: Checkpoint) -> Trained:
        from reorder.scorers.encoder_network import EncoderScorer

        return EncoderScorer.train(train, dev, self, self.encoder, self.encoder_layers, checkpoint)

    def load(self, file: ModelFile) -> PairScorer:
        from reorder.scorers.encoder_network import EncoderScorer

        return EncoderScorer.load(file)
