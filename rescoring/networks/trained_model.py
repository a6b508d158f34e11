"""Train, save and load the neural word-ordering models."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History, ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence
from mtcore.training import tensors
from mtcore.training.torch_learner import Course, fit
from rescoring.models.alphabet import Symbols
from rescoring.networks.feedforward_lm import Nplm
from rescoring.networks.lstm_lm import Rnnlm
from rescoring.networks.mixture_seq2seq import MixtureSeq2seq
from rescoring.networks.network import Network
from rescoring.networks.neural_word_model import NeuralWordModel
from rescoring.networks.pointer_bag2seq import PointerBag2seq
from rescoring.networks.published_attention import PublishedBag2seq, PublishedSeq2seq
from rescoring.settings import LmTraining
from rescoring.wordmodel import Sources, Traits

_READS: dict[str, Literal["bag", "source"]] = {"bag2seq": "bag", "seq2seq": "source"}
_RECURRENT_HISTORY = 3
_CAPACITY = {"cpu": 2048, "cuda": 16_384}
_TOKENS_TO_SEE, _PASSES = 5_000_000, (2, 10)
_STEPS, _BATCH_TOKENS = 4000, (512, 4096)

Corpus = tuple[Sequence[Sentence], Sources]


@dataclass(frozen=True)
class TrainedModel(NeuralWordModel):
    training: LmTraining
    symbols: dict[str, Symbols]
    history: History

    @classmethod
    def train(
        cls, text: Corpus, dev: Corpus, training: LmTraining, checkpoint: Path | None
    ) -> "TrainedModel":
        symbols = {
            side: Symbols.learn(sentences, training.pieces, training.vocabulary)
            for side, sentences in zip(("target", "source"), text, strict=True)
            if sentences is not None
        }
        torch.manual_seed(training.seed)
        model = cls._untrained(training, symbols, [])
        learnt, held = (
            (model.contexts(*corpus), model.alphabet.sentences(corpus[0])) for corpus in (text, dev)
        )
        network = model.network
        course = Course(
            training.label,
            _plan_passes(*learnt, training),
            lambda rows: _loss(network, *learnt, rows) / learnt[1].take(rows).values.size,
            lambda: {"perplexity": _perplexity(network, *held)},
            more_is_better=False,
            seed=training.seed,
        )
        optimiser = torch.optim.AdamW(
            network.parameters(),
            training.rate,
            (0.9, 0.99),
            weight_decay=training.decay,
            fused=True,
        )
        state = Checkpoint(checkpoint, training, *learnt[0], *learnt[1], *held[1])
        model.history.extend(fit(network, optimiser, course, state))
        return model

    @classmethod
    def load(cls, file: ModelFile) -> "TrainedModel":
        symbols = {
            side: Symbols.load(words, file.arrays, side)
            for side, words in file.header["words"].items()
        }
        model = cls._untrained(
            LmTraining(**file.header["training"]), symbols, file.header["passes"]
        )
        tensors.load_weights(model.network, file.arrays)
        return model

    def save(self, path: str | Path) -> None:
        arrays, words = tensors.weights_of(self.network), {}
        for side, symbols in self.symbols.items():
            arrays |= symbols.dump(side)
            words[side] = symbols.vocabulary.words
        header = {"words": words, "training": asdict(self.training), "passes": self.history}
        ModelFile(self.training.kind, header, arrays).save(Path(path))

    @classmethod
    def _untrained(
        cls, training: LmTraining, symbols: dict[str, Symbols], history: History
    ) -> "TrainedModel":
        kind, target, source = training.kind, symbols["target"], symbols.get("source")
        words = max(training.order - 1, 1) if kind == "nplm" else _RECURRENT_HISTORY
        return cls(
            Traits(kind, _READS.get(kind, "nothing"), words, _CAPACITY[tensors.device().type]),
            _network(training, target, source).to(tensors.device()).eval(),
            target.alphabet,
            source.alphabet if source else None,
            training,
            symbols,
            history,
        )


def _network(training: LmTraining, target: Symbols, source: Symbols | None) -> Network:
    if source:
        seq2seq = MixtureSeq2seq if training.softmax == "mixture" else PublishedSeq2seq
        return seq2seq(training, target.unigrams, len(source.vocabulary))
    bag2seq = PointerBag2seq if training.softmax == "bag" else PublishedBag2seq
    networks = {"nplm": Nplm, "rnnlm": Rnnlm, "bag2seq": bag2seq}
    return networks[training.kind](training, target.unigrams)


def _plan_passes(contexts: Ragged, tokens: Ragged, training: LmTraining) -> list[list[Array]]:
    """A small corpus gets more passes and smaller batches, so that it has enough steps."""
    passes = training.passes or int(np.clip(_TOKENS_TO_SEE // len(tokens.values), *_PASSES))
    size = int(np.clip(passes * len(tokens.values) // _STEPS, *_BATCH_TOKENS))
    lengths = np.maximum(tokens.lengths, contexts.lengths * 3 // 4)
    random = np.random.default_rng(training.seed)
    return [tensors.batches_by_length(lengths, size, random) for _ in range(passes)]


def _loss(network: Network, contexts: Ragged, tokens: Ragged, rows: Array) -> torch.Tensor:
    return network.loss(*(tensors.padded(side.take(rows), -1) for side in (contexts, tokens)))


@torch.inference_mode()
def _perplexity(network: Network, contexts: Ragged, tokens: Ragged) -> float:
    batches = tensors.batches_by_length(tokens.lengths, 1024)
    total = sum(_loss(network, contexts, tokens, rows).item() for rows in batches)
    return math.exp(min(total / len(tokens.values), 50))
