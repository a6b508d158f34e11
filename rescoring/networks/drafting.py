"""A seq2seq network's own translations: a greedy one, and epsilon samples (Hewitt et al. 2022)."""

from itertools import takewhile

import numpy as np
import torch
from torch import Tensor

from mtcore.engine.ngram.automaton import END
from mtcore.kernels.arrays import Ragged
from mtcore.training import tensors
from rescoring.networks.mixture_seq2seq import MixtureSeq2seq
from rescoring.networks.network import map_tensors

_SHORTLIST = 1000
"""Words for each source. With these, 99% of greedy translations are as with all the vocabulary."""
_MOST_CHOICES, _LEAST_SHARE = 10, 0.02  # of the words that a step samples from
_SLACK = 10  # a draft stops this far past twice its source's length
_BATCH_TOKENS = 512


@torch.inference_mode()
def draft(network: MixtureSeq2seq, sources: Ragged, count: int) -> list[list[list[int]]]:
    """[source, draft, place]: word ids, without `</s>`."""
    lengths = network.words_in(sources)
    longest, found = 2 * lengths + _SLACK, {}
    quantiles = _quantiles(longest.max(initial=0), count)
    for rows in tensors.batches_by_length(lengths, _BATCH_TOKENS):
        batch = tensors.padded(sources.take(rows), -1)
        sampled = _sample(network, batch, quantiles[: longest[rows].max()])
        for row, samples in zip(rows, sampled.tolist(), strict=True):
            found[row] = [list(takewhile(END.__ne__, ids[: longest[row]])) for ids in samples]
    return [found[row] for row in range(sources.size)]


def _quantiles(steps: int, count: int) -> Tensor:
    """[step, draft]: 0 for the first draft, and evenly spread in a random order for the others.

    All sources use the same ones, so that a draft does not depend on what is in its batch.
    """
    ranks = np.random.default_rng(0).random((steps, count - 1)).argsort()
    spread = (ranks + 0.5) / max(count - 1, 1)
    return tensors.tensor(np.pad(spread, ((0, 0), (1, 0))).astype(np.float32))


def _sample(network: MixtureSeq2seq, sources: Tensor, quantiles: Tensor) -> Tensor:
    """[source, draft, step]: word ids, which go on until every draft has had its `</s>`."""
    memory, count = network.encode(sources), quantiles.shape[1]
    ids, odds = network.shortlists(memory, _SHORTLIST)
    vectors, start = network.embedding(ids).mT, network.start(memory, len(quantiles))
    state = map_tensors(lambda part: part.repeat_interleave(count, dim=1), start)
    has_ended, chosen = torch.zeros_like(state.position, dtype=torch.bool), []
    for quantile in quantiles:
        queries, attention, _ = network.predict(memory, state)
        mass = (queries @ vectors).softmax(dim=-1) * (attention @ odds)
        chosen.append(ids.gather(1, _choose(mass, quantile)))
        has_ended |= chosen[-1] == END
        if has_ended.all():
            break
        state = network.step(memory, state, chosen[-1])
    return torch.stack(chosen, dim=-1)


def _choose(mass: Tensor, quantile: Tensor) -> Tensor:
    """From [source, draft, word], the word at each draft's quantile, counted from the likeliest."""
    best, places = mass.topk(min(_MOST_CHOICES, mass.shape[-1]))
    floor = (_LEAST_SHARE * mass.sum(dim=-1, keepdim=True)).clamp(max=best[..., :1])
    bounds = (best * (best >= floor)).cumsum(dim=-1)
    ranks = (bounds < quantile[:, None] * bounds[..., -1:]).sum(dim=-1, keepdim=True)
    return places.gather(2, ranks)[..., 0]
