"""The torch network of the `encoder` scorer, with its loss and its trainer."""

import operator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History, ModelFile
from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.training import tensors
from mtcore.training.loop import Schedule
from mtcore.training.torch_learner import TorchLearner
from reorder.examples import Examples, Text
from reorder.lop.problem import PairScores
from reorder.scorers import pair_labels as pairs
from reorder.scorers.pair_head import PairHead, pair_loss
from reorder.scorers.pair_labels import Targets, targets_of
from reorder.scorers.scorer_protocol import ScorerTrainer, uncalibrated_quality
from third_party.huggingface import WordPieces, build_encoder, load_encoder, window_of

_PIECES_PER_WORD = 3
_TRAINING_PIECES = (768, 4096)  # batches grow with the corpus, once there are enough steps
_ENOUGH_STEPS = 2000
_SCORING_PIECES = 4096
_ENCODER_RATE = 5e-5
_HEAD_RATE = 2e-3  # at twice these rates, XLM-R sometimes learns nothing
_PASSES = 3


class _Network(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.window = window_of(encoder)
        self.head = PairHead(encoder.config.hidden_size)

    def forward(self, pieces: Tensor, firsts: Tensor) -> Tensor:
        """Logits [sentence, pair, output] for the pairs l < r, from pieces padded with -1."""
        windows = [
            self.encoder(input_ids=part.clamp(min=0), attention_mask=(part >= 0).long())[0]
            for part in pieces.split(self.window, dim=1)
        ]
        return self.head(torch.cat(windows, dim=1).take_along_dim(firsts[..., None], dim=1))


@dataclass(frozen=True)
class EncoderScorer:
    network: _Network
    splitter: WordPieces
    description: dict[str, str]

    @classmethod
    def train(
        cls,
        train: Examples,
        dev: Examples,
        trainer: ScorerTrainer,
        name: str,
        layers: int | None,
        checkpoint: Checkpoint,
    ) -> tuple[Self, History]:
        """Fine-tune the first `layers` of the named encoder. Its embeddings stay frozen."""
        torch.manual_seed(trainer.seed)
        encoder, description = load_encoder(name, layers)
        encoder.get_input_embeddings().requires_grad_(False)
        scorer = cls(
            _Network(encoder).to(tensors.device()),
            WordPieces(description, _PIECES_PER_WORD),
            description,
        )
        pieces, firsts = scorer.splitter.split(train.text.words)
        random = np.random.default_rng(trainer.seed)
        passes = trainer.passes or _PASSES
        size = int(np.clip(passes * len(pieces.values) // _ENOUGH_STEPS, *_TRAINING_PIECES))
        batches = [tensors.batches_by_length(pieces.lengths, size, random) for _ in range(passes)]
        network = scorer.network
        optimiser = _optimiser(scorer.network)
        loss = partial(_loss, network, pieces, firsts, targets_of(train))
        quality = partial(uncalibrated_quality, scorer, dev)
        with_dropout = tensors.device().type != "cpu"  # where it would cost a third more
        learner = TorchLearner(network, optimiser, loss, quality, trainer.seed, with_dropout)
        return scorer, learner.fit(Schedule("Encoder", batches, operator.ge), checkpoint)

    @classmethod
    def load(cls, file: ModelFile) -> Self:
        description = file.header["encoder"]
        network = _Network(build_encoder(description))
        tensors.load_weights(network, file.arrays)
        return cls(
            network.to(tensors.device()), WordPieces(description, _PIECES_PER_WORD), description
        )

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"encoder": self.description}, tensors.weights_of(self.network)

    def score(self, text: Text) -> PairScores:
        lengths = text.lengths
        pieces, firsts = self.splitter.split(text.words)
        offsets = offsets_of(lengths**2)
        scorable = np.flatnonzero(lengths > 1)
        keep, follow = np.zeros((2, offsets[-1]), np.float32)
        self.network.eval()
        for batch in tensors.batches_by_length(pieces.lengths[scorable], _SCORING_PIECES):
            rows = scorable[batch]
            with torch.inference_mode():
                logits = _run(self.network, pieces, firsts, rows).cpu().numpy()
            ls, rs = np.triu_indices(lengths[rows].max(), 1)
            for row, scores in zip(rows, logits, strict=True):
                size = lengths[row]
                real = rs < lengths[row]
                above = offsets[row] + ls[real] * size + rs[real]
                below = offsets[row] + rs[real] * size + ls[real]
                keep[above] = scores[real, pairs.KEEPS]
                follow[above] = scores[real, pairs.FOLLOWS]
                follow[below] = scores[real, pairs.PRECEDES]
        return PairScores(lengths, keep, follow, is_log_odds=True)


def _run(network: _Network, pieces: Ragged, firsts: Ragged, rows: Array) -> Tensor:
    with tensors.mixed_precision():
        return network(tensors.padded(pieces.take(rows), -1), tensors.padded(firsts.take(rows)))


def _optimiser(network: _Network) -> torch.optim.Optimizer:
    tuned = [weights for weights in network.encoder.parameters() if weights.requires_grad]
    head = {"params": list(network.head.parameters()), "lr": _HEAD_RATE}
    return torch.optim.AdamW([{"params": tuned, "lr": _ENCODER_RATE}, head], fused=True)


def _loss(
    network: _Network, pieces: Ragged, firsts: Ragged, targets: Targets, rows: Array
) -> Tensor:
    logits = _run(network, pieces, firsts, rows)
    return pair_loss(logits, targets, firsts.offsets[rows], firsts.offsets[rows + 1])
