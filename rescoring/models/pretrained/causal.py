"""Any Hugging Face causal language model as a word-ordering model, with cached keys and values."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from mtcore.errors import LopsideError
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array
from mtcore.training import tensors
from rescoring.models.alphabet import Alphabet
from rescoring.models.model_table import PRETRAINED
from rescoring.models.neural.network import Network, Tensors
from rescoring.models.neural.neural_word_model import NeuralWordModel
from rescoring.models.pretrained.encoder_decoder import EncoderDecoderModel
from rescoring.models.pretrained.hub_name import HubName
from rescoring.wordmodel import Traits, WordModel
from third_party.huggingface import CausalModel
from third_party.huggingface_encoder_decoder import is_encoder_decoder

_SAMPLES = 32
_SAMPLE_LENGTH = 32


@dataclass(frozen=True)
class _CausalWordModel(NeuralWordModel):
    name: HubName

    def as_file(self) -> ModelFile:
        return self.name.as_file()


def load_pretrained(name: HubName) -> WordModel:
    if is_encoder_decoder(name.address):
        return EncoderDecoderModel(name)
    if name.options:
        problem = f"{name.address} is not an encoder-decoder model, so it takes no options"
        raise LopsideError(f"{problem}. Remove ?{name.options}")
    model = CausalModel(name.address, tensors.device())
    network = _Causal(model)
    alphabet = Alphabet(model.ids, cache(network.unigrams), model.end)
    return _CausalWordModel(Traits(PRETRAINED, "nothing", 4, 128), network, alphabet, None, name)


class _State(NamedTuple):
    scores: Tensor  # [row, prefix, token]: log-probabilities of the next token
    past: Tensor  # the keys and values of the tokens so far
    lengths: Tensor


class _Causal(Network):
    def __init__(self, model: CausalModel) -> None:
        super().__init__()
        self.model = model

    def start(self, memory: Tensors, length: int) -> _State:
        begins = torch.full_like(memory[0][:, 0], self.model.begin)
        scores, first = self.model.step(begins, None, torch.zeros_like(begins))
        past = first.new_zeros(*first.shape[:-1], length + 1, first.shape[-1])
        past[..., 0, :] = first
        return _State(scores[:, None], past[:, None], torch.ones_like(begins)[:, None])

    def step(self, memory: Tensors, state: _State, tokens: Tensor) -> _State:
        past = state.past.flatten(0, 1)
        lengths = state.lengths.flatten()
        scores, newest = self.model.step(tokens.flatten(), past, lengths)
        past[torch.arange(len(past), device=past.device), :, :, :, lengths] = newest
        return _State(*(part.unflatten(0, tokens.shape) for part in (scores, past, lengths + 1)))

    def scores(self, memory: Tensors, state: _State, tokens: Tensor) -> Tensor:
        return state.scores.take_along_dim(tokens[:, None], dim=2)

    @torch.inference_mode()
    def unigrams(self) -> Array:
        """The mean of its predictions over text that it writes itself."""
        memory = (torch.zeros(_SAMPLES, 1, dtype=torch.long, device=tensors.device()),)
        state = self.start(memory, _SAMPLE_LENGTH)
        random = torch.Generator().manual_seed(0)
        total = torch.zeros(state.scores.shape[-1])
        for _ in range(_SAMPLE_LENGTH):
            chances = state.scores[:, 0].exp().cpu()
            total += chances.mean(dim=0) / _SAMPLE_LENGTH
            tokens = torch.multinomial(chances, 1, generator=random)
            state = self.step(memory, state, tokens.to(tensors.device()))
        return total.clamp(min=1e-12).log().numpy()
