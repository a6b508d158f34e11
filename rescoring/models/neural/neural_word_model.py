"""Any `Network` as a word-ordering model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import hash_rows, number
from mtcore.kernels.threads import slices
from mtcore.text.tokens import MAX_TOKENS, Sentence, cuts_of
from mtcore.training import tensors
from rescoring.models.alphabet import Alphabet
from rescoring.models.neural.network import Network, Tensors, map_tensors, take
from rescoring.wordmodel import Sources, Traits, padded_bags


@dataclass(frozen=True)
class NeuralWordModel:
    traits: Traits
    network: Network
    alphabet: Alphabet
    source_alphabet: Alphabet | None

    @torch.inference_mode()
    def score(self, sentences: Sequence[Sentence], sources: Sources = None) -> Array:
        """Each sentence's score. One that is past the length limit is scored in pieces."""
        cuts = [(row, part) for row, words in enumerate(sentences) for part in cuts_of(len(words))]
        totals = np.zeros(len(sentences))
        for batch in slices(len(cuts), self.traits.capacity):
            rows = [row for row, _ in cuts[batch]]
            pieces = [sentences[row][part] for row, part in cuts[batch]]
            contexts = self.contexts(pieces, sources and [sources[row] for row in rows])
            context_of, firsts = number(hash_rows(contexts))
            tokens = self.alphabet.sentences(pieces)
            scores = self.network.score_rows(contexts.take(firsts), context_of, tokens)
            np.add.at(totals, rows, scores)
        return totals

    def unigrams(self, units: Sequence[str]) -> Array:
        return self.alphabet.unigrams(units)

    @torch.inference_mode()
    def begin(self, bags: Sequence[Sentence], sources: Sources = None) -> "_Prefixes":
        pieces = self.pieces(bags)
        memory = self.network.encode(tensors.padded(self.contexts(bags, sources), -1))
        state = self.network.start(memory, int((pieces >= 0).sum(dim=(1, 2)).max()) + 1)
        tails = torch.zeros(pieces.shape[:2], device=pieces.device)
        prefixes = _Prefixes(self.network, self.alphabet.end, pieces, tails, memory, state)
        return prefixes.with_tails()

    def pieces(self, bags: Sequence[Sentence]) -> Tensor:
        """[bag, slot, piece]: ids, padded with -1."""
        units = self.alphabet.units(unit for bag in padded_bags(bags) for unit in bag)
        return tensors.padded(units, -1).unflatten(0, (len(bags), -1))

    def contexts(self, sentences: Sequence[Sentence], sources: Sources) -> Ragged:
        """The encoder's input: source or bag. Each row ends in `</s>`, so that none is empty."""
        if self.source_alphabet and sources is not None:
            return self.source_alphabet.sentences([source[:MAX_TOKENS] for source in sources])
        if self.traits.reads == "bag":
            return self.alphabet.sentences(list(map(sorted, sentences)))
        return self.alphabet.sentences([[]] * len(sentences))


@dataclass(frozen=True)
class _Prefixes:
    """The search's `Prefixes`. A unit's later pieces are scored exactly only once it is chosen."""

    network: Network
    end: int
    pieces: Tensor  # [bag, slot, piece]
    tails: Tensor  # [bag, slot]: the estimated score of the later pieces
    memory: Tensors
    state: Tensors

    def with_tails(self) -> "_Prefixes":
        """Estimate each unit's later pieces by their score at the start of the sentence."""
        bags, slots = (self.pieces[..., 1:2] >= 0).any(dim=-1).nonzero(as_tuple=True)
        if len(bags):
            memory = take(self.memory, bags)
            state = take(self.state, bags)
            _, tails = self._read(memory, state, self.pieces[bags, slots][:, None])
            self.tails[bags, slots] = tails[:, 0]
        return self

    @cached_property
    @torch.inference_mode()
    def _scores(self) -> Tensor:
        """[bag, prefix, slot]: of each unit's first piece, and then of the end."""
        firsts = functional.pad(self.pieces[..., 0], (0, 1), value=self.end)
        return self.network.scores(self.memory, self.state, firsts)

    def next_scores(self) -> Array:
        return (self._scores[..., :-1] + self.tails[:, None]).cpu().numpy()

    @torch.inference_mode()
    def extend(self, parents: Array, slots: Array) -> tuple["_Prefixes", Array]:
        bags = np.arange(len(parents))[:, None]
        rows = (bags * self.state[0].shape[1] + parents).ravel()
        flat = take(map_tensors(lambda part: part.flatten(0, 1), self.state), rows)
        state = map_tensors(lambda part: part.unflatten(0, parents.shape), flat)
        chosen = tensors.tensor(bags), tensors.tensor(slots)
        pieces = self.pieces[: len(parents)]
        estimates = self.tails[: len(parents)]
        memory = map_tensors(lambda part: part[: len(parents)], self.memory)
        state, tails = self._read(memory, state, pieces[chosen])
        extended = _Prefixes(self.network, self.end, pieces, estimates, memory, state)
        return extended, (tails - estimates[chosen]).cpu().numpy()

    def end_scores(self) -> Array:
        return self._scores[..., -1].cpu().numpy()

    def _read(self, memory: Tensors, state: Tensors, pieces: Tensor) -> tuple[Tensors, Tensor]:
        """The state after [bag, prefix, piece], and the score of all pieces but the first."""
        state = self.network.step(memory, state, pieces[..., 0])
        tails = torch.zeros(pieces.shape[:2], device=pieces.device)
        for column in pieces.unbind(dim=2)[1:]:
            bags, prefixes = live = (column >= 0).nonzero(as_tuple=True)
            if not len(bags):
                break
            context = take(memory, bags)
            tokens = column[live][:, None]
            before = map_tensors(itemgetter((bags, prefixes, None)), state)
            tails[live] += self.network.scores(context, before, tokens).flatten()
            for part, after in zip(state, self.network.step(context, before, tokens), strict=True):
                part[live] = after[:, 0]
        return state, tails
