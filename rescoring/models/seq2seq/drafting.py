"""A seq2seq network's own translations: a greedy one, and epsilon samples (Hewitt et al. 2022)."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import cast

import numpy as np
import torch
from torch import Tensor

from mtcore.engine.ngram.automaton import END
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import MAX_TOKENS, Sentence
from mtcore.training import tensors
from rescoring.models.neural.network import map_tensors, take
from rescoring.models.neural.trained_model import TrainedModel
from rescoring.models.seq2seq.coverage_network import CoverageSeq2seq
from rescoring.models.seq2seq.lexical_network import LexicalSeq2seq

_SHORTLIST = 1000
"""Words for each source. With these, 99% of greedy translations are as with all the vocabulary."""
# Of the words that a step samples from.
_MOST_CHOICES = 10
_LEAST_SHARE = 0.02
_SLACK = 10  # a draft stops this far past twice its source's length
_BATCH_TOKENS = 512


class DraftingModel(TrainedModel):
    """A seq2seq model that is also a `Drafter` and, with the coverage network, a `Linker`."""

    def drafts(self, sources: Sequence[Sentence], count: int) -> list[list[Sentence]]:
        words = self.symbols["target"].vocabulary.words
        found = draft(cast(LexicalSeq2seq, self.network), self.contexts(sources, sources), count)
        return [[[words[k] for k in ids if k > END] for ids in drafts] for drafts in found]

    @torch.inference_mode()
    def links(
        self, lists: Sequence[Sequence[Sentence]], sources: Sequence[Sentence]
    ) -> list[Array]:
        if not sources:
            return []
        network = cast(CoverageSeq2seq, self.network)
        memory = network.encode(tensors.padded(self.contexts(sources, sources), -1))
        found = []
        for row, (sentences, source) in enumerate(zip(lists, sources, strict=True)):
            tokens = tensors.padded(self.alphabet.sentences(sentences, ended=False), -1)
            links = network.soft_links(take(memory, np.array([row])), tokens)
            found.append(links[..., : min(len(source), MAX_TOKENS)].cpu().numpy())
        return found

    @torch.inference_mode()
    def bag_links(
        self, bags: Sequence[Sentence], sources: Sequence[Sentence]
    ) -> tuple[Array, Array]:
        network = cast(CoverageSeq2seq, self.network)
        memory = network.encode(tensors.padded(self.contexts(sources, sources), -1))
        columns = self.pieces(bags).unbind(dim=2)
        missed = math.prod(1 - network.unplaced_links(memory, tokens) for tokens in columns)
        return cast(Tensor, 1 - missed).cpu().numpy(), network.importance(memory).cpu().numpy()


@torch.inference_mode()
def draft(network: LexicalSeq2seq, sources: Ragged, count: int) -> list[list[list[int]]]:
    """[source, draft, place]: word ids, without `</s>`."""
    lengths = network.words_in(sources)
    longest = 2 * lengths + _SLACK
    found = {}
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


def _sample(network: LexicalSeq2seq, sources: Tensor, quantiles: Tensor) -> Tensor:
    """[source, draft, step]: word ids, which go on until all of a source's drafts have ended."""
    memory = network.encode(sources)
    count = quantiles.shape[1]
    ids, odds = network.shortlists(memory, _SHORTLIST)
    vectors = network.embedding(ids).mT
    start = network.start(memory, len(quantiles))
    state = map_tensors(lambda part: part.repeat_interleave(count, dim=1), start)
    has_ended = torch.zeros_like(state.position, dtype=torch.bool)
    chosen = torch.full((*has_ended.shape, len(quantiles)), END, device=sources.device)
    rows = torch.arange(len(sources), device=sources.device)
    for step, quantile in enumerate(quantiles):
        queries, attention, _ = network.predict(memory, state)
        mass = (queries @ vectors).softmax(dim=-1) * (attention @ odds)
        chosen[rows, :, step] = words = ids.gather(1, _choose(mass, quantile))
        has_ended |= words == END
        if not len(live := (~has_ended.all(dim=1)).nonzero()[:, 0]):
            break
        if 4 * len(live) <= 3 * len(rows):  # now and then, since the copies take time too
            memory, state = take(memory, live), take(state, live)
            by_source = rows, ids, odds, vectors, words, has_ended
            rows, ids, odds, vectors, words, has_ended = take(by_source, live)
        state = network.step(memory, state, words)
    return chosen


def _choose(mass: Tensor, quantile: Tensor) -> Tensor:
    """From [source, draft, word], the word at each draft's quantile, counted from the likeliest."""
    best, places = mass.topk(min(_MOST_CHOICES, mass.shape[-1]))
    floor = (_LEAST_SHARE * mass.sum(dim=-1, keepdim=True)).clamp(max=best[..., :1])
    bounds = (best * (best >= floor)).cumsum(dim=-1)
    ranks = (bounds < quantile[:, None] * bounds[..., -1:]).sum(dim=-1, keepdim=True)
    return places.gather(2, ranks)[..., 0]
