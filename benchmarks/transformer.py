"""The speed of CTranslate2 on one core, with an int8 Transformer of Bergamot's smallest shape.

Its weights are random, so each output is forced to be as long as its reference. It has six encoder
layers and two decoder layers, 256 wide, and 32,000 pieces. Unlike Bergamot's, its decoder has
self-attention in place of a recurrent unit, and no shortlist. Needs `pip install ctranslate2`.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import TransformerSpec
from measure import show

from mtcore.kernels.threads import batched
from mtcore.text.tokens import read_sentences
from third_party.sentencepiece_subwords import Pieces, train_pieces

WIDTH = 256
INNER = 1536
PIECES = 32_000
BATCH = 32
RANDOM = np.random.default_rng(1)


def fill(linear: Any, outputs: int, inputs: int = WIDTH) -> None:
    linear.weight = RANDOM.normal(0, 0.02, (outputs, inputs)).astype(np.float32)


def fill_norm(norm: Any) -> None:
    norm.gamma, norm.beta = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)


def random_model(vocabulary: list[str], folder: str) -> None:
    spec = TransformerSpec.from_config((6, 2), num_heads=8)
    fill(spec.decoder.embeddings, PIECES)
    spec.encoder.embeddings[0].weight = spec.decoder.projection.weight = (
        spec.decoder.embeddings.weight
    )
    for stack in (spec.encoder, spec.decoder):
        fill_norm(stack.layer_norm)
        for layer in stack.layer:
            blocks = [(layer.self_attention, (3, 1))]
            blocks += [(layer.attention, (1, 2, 1))] if stack is spec.decoder else []
            for block, multiples in blocks:
                fill_norm(block.layer_norm)
                for linear, multiple in zip(block.linear, multiples, strict=True):
                    fill(linear, multiple * WIDTH)
            fill_norm(layer.ffn.layer_norm)
            fill(layer.ffn.linear_0, INNER)
            fill(layer.ffn.linear_1, WIDTH, INNER)
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.validate()
    spec.optimize("int8")
    spec.save(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", nargs=2, type=Path, help="the source and the reference")
    parser.add_argument("--train", nargs=2, type=Path, required=True, help="to learn pieces from")
    options = parser.parse_args()
    text = [words for path in options.train for words in read_sentences(path)[::3]]
    pieces = Pieces(train_pieces(text, PIECES))
    source, reference = (list(map(pieces.split, read_sentences(path))) for path in options.test)
    used = ["<unk>", "<s>", "</s>", *sorted({piece for words in source for piece in words})]
    with tempfile.TemporaryDirectory() as folder:
        random_model([*used, *map("unused{}".format, range(PIECES - len(used)))], folder)
        size = Path(folder, "model.bin").stat().st_size
        translator = ctranslate2.Translator(folder, compute_type="int8", intra_threads=1)
    pairs = sorted(zip(source, reference, strict=True), key=lambda pair: len(pair[1]))
    start = time.monotonic()
    for batch in batched(pairs, BATCH):
        length = round(np.mean([len(words) for _, words in batch])) + 1
        limits = dict(min_decoding_length=length, max_decoding_length=length)
        translator.translate_batch([words for words, _ in batch], beam_size=1, **limits)
    speed = len(pairs) / (time.monotonic() - start)
    show("CTranslate2", megabytes=size / 1e6, lines_a_second=speed)


if __name__ == "__main__":
    main()
