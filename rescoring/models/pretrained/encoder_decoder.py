"""A Hugging Face encoder-decoder model as a word model. It scores whole sentences only."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array
from mtcore.text.subword_marks import join_pieces
from mtcore.text.tokens import Sentence, unescape
from mtcore.training import tensors
from rescoring.models.model_table import PRETRAINED
from rescoring.models.pretrained.hub_name import HubName
from rescoring.wordmodel import Prefixes, Sources, Traits
from third_party.huggingface_encoder_decoder import EncoderDecoder
from third_party.moses_tokenizer import detokenize

_BATCH_CHARACTERS = 2048


class EncoderDecoderModel:
    traits = Traits(PRETRAINED, "source", 0, goes_left_to_right=False)

    def __init__(self, name: HubName) -> None:
        languages = name.languages[::-1] if name.is_reversed else name.languages
        self._name = name
        self._model = EncoderDecoder(name.address, languages, tensors.device())
        self._lock = Lock()  # its tokeniser keeps state between calls

    def score(self, sentences: Sequence[Sentence], sources: Sources = None) -> Array:
        sides = [list(map(_running_text, side)) for side in (sources or [], sentences)]
        inputs, outputs = sides[::-1] if self._name.is_reversed else sides
        inputs = [f"{self._name.prompt.strip()} {text}".lstrip() for text in inputs]
        lengths = np.array([max(map(len, pair)) for pair in zip(inputs, outputs, strict=True)])
        scores = np.zeros(len(sentences))
        for rows in tensors.batches_by_length(lengths, _BATCH_CHARACTERS):
            with self._lock:
                scores[rows] = self._model.score(
                    [inputs[k] for k in rows], [outputs[k] for k in rows]
                )
        return scores

    def as_file(self) -> ModelFile:
        return self._name.as_file()

    def unigrams(self, units: Sequence[str]) -> Array:
        raise NotImplementedError("its traits keep it out of a search")

    def begin(self, bags: Sequence[Sentence], sources: Sources = None) -> Prefixes:
        raise NotImplementedError("its traits keep it out of a search")


def _running_text(tokens: Sentence) -> str:
    """As the model was trained on. English rules serve for most languages' punctuation."""
    return detokenize([unescape(word) for word in join_pieces(tokens)], "en")
