"""The neural aligner beside the usual recipe for taking links from LaBSE, on people's links alone.

The recipe keeps two pieces if the softmax of their dot product exceeds 0.1 both ways (Dou and
Neubig 2021). It too runs only six layers, in batches by length, and in bfloat16 if the CPU has it.
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
import transformers
from measure import show, timed

from mtcore.align.aligner_protocol import align
from mtcore.formats.links import parse_links
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Ragged
from mtcore.text.tokens import Sentence, read_sentences
from mtcore.training import tensors
from reorder.link_quality import link_quality, parse_gold
from third_party.aligners import word_similarity
from third_party.aligners.neural import NeuralAligner


@cache
def load_for_recipe() -> tuple[Callable, Callable]:
    name = NeuralAligner.aligner_encoder
    encoder = transformers.AutoModel.from_pretrained(name, num_hidden_layers=6)
    return encoder, transformers.AutoTokenizer.from_pretrained(name)


@torch.inference_mode()
def recipe(source: list[Sentence], target: list[Sentence]) -> Ragged:
    encoder, tokenizer = load_for_recipe()
    vectors = {}
    text = tokenizer(source + target, is_split_into_words=True)
    pieces = Ragged.from_rows(text.input_ids)
    for rows in tensors.batches_by_length(pieces.lengths, 512):
        ids = torch.from_numpy(pieces.take(rows).grid(0))
        with tensors.mixed_precision():
            states = encoder(input_ids=ids, attention_mask=(ids > 0).long())[0].float()
        vectors |= {
            k: state[1 : pieces.lengths[k] - 1] for k, state in zip(rows, states, strict=True)
        }
    lines = []
    for f, e in enumerate(range(len(source), pieces.size)):
        products = vectors[f] @ vectors[e].T
        words = (text.word_ids(f)[1:], text.word_ids(e)[1:])
        kept = ((products.softmax(0) > 0.1) & (products.softmax(1) > 0.1)).nonzero().tolist()
        lines.append(" ".join({f"{words[0][i]}-{words[1][j]}" for i, j in kept}))
    return parse_links(lines, "the recipe")


def ours(source: list[Sentence], target: list[Sentence]) -> Ragged:
    return align(source, target, NeuralAligner())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--gold",
        nargs=3,
        type=Path,
        action="append",
        required=True,
        metavar=("SOURCE", "TARGET", "LINKS"),
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    methods = {"neural": ours, "recipe": recipe}
    totals = dict.fromkeys(methods, 0.0)
    word_similarity.WordSimilarity = cache(word_similarity.WordSimilarity)
    for method in methods.values():
        method([["a"]], [["a"]])  # loads the encoder and the kernels, which is not timed
    for *paths, path in options.gold:
        sides = list(map(read_sentences, paths))
        gold = parse_gold(read_lines(path), path)
        odd = np.arange(1, gold.size, 2)  # the aligner was tuned on the others
        for name, method in methods.items():
            links, seconds = timed(method, *sides)
            totals[name] += seconds
            show(
                f"{path.stem}, {name}",
                AER=link_quality(links, gold).aer,
                AER_held_out=link_quality(links.take(odd), gold.take(odd)).aer,
                pairs_a_second=gold.size / seconds,
            )
    show("all the sets", times_as_fast=totals["recipe"] / totals["neural"])


if __name__ == "__main__":
    main()
