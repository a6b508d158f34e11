"""The default aligner: IBM 1 and then an HMM in both directions, trained to agree.

The two directions share one table of counts, made from the product of their posteriors (Liang et
al. 2006). Jumps are learnt, for each common word apart (He 2007), so nothing favours the diagonal.
A rare word is scored mostly by its first letters, and small counts are discounted.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mtcore.align.aligner_protocol import MAX_ALIGNED_TOKENS, Aligner, Encoded
from mtcore.align.hmm_lexicon import Lexicon, PairCounts, Pairs, cooccurrences
from mtcore.align.hmm_posteriors import FLOOR, START_ROW, TOKEN, Parameters, Prior, link_posteriors
from mtcore.formats.links import links_from_choices, transpose
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.text.vocabulary import Vocabulary
from mtcore.variants import Job

KIND = "hmm"
_IBM1_PASSES = 2
_HMM_PASSES = 4
_HMM_PASSES_WITH_PRIOR = 1  # more would only learn the prior's errors
_STEM_LETTERS = 4
_HALF_TRUST = 10.0  # the frequency at which a word counts as much as its stem
_NULL_ODDS = 0.18  # of a word being unaligned, before each word learns its own
_DISCOUNT = 1.0  # about what a large count loses; a small one loses nearly all
_AGREEMENT_POWER = 0.7  # of the two posteriors' product: 1 is Liang's, and 0.5 their geometric mean
_START_SCALE = 5.0  # lifts the first scores of frequent pairs above the unaligned word's
_WORDS_WITH_JUMPS = 100
_LONGEST_LEARNT_JUMP = 30
_JUMP_PRIOR = 300.0  # counts that a word's jumps take from those of all words
_THRESHOLD = 0.3  # the least posterior of a link
_BATCH = 1000
_SHARED_ROW = START_ROW + 1
_LEVELS = ("word", "stem")


class HmmAligner(Aligner):
    is_reusable = True

    def train(
        self, source: Encoded, target: Encoded, job: Job, prior: Prior | None = None
    ) -> "HmmModel":
        model = HmmModel.untrained(source, target)
        sides = (source, target)
        passes = _IBM1_PASSES + (_HMM_PASSES_WITH_PRIOR if prior else _HMM_PASSES)
        batches = slices(source.rows.size, _BATCH)
        work = progress(range(passes * len(batches)), "Training the aligner", passes * len(batches))
        for number in range(passes):
            counts = [PairCounts() for _ in _LEVELS]
            jumps = np.zeros(model.parameters.jumps.shape)
            for batch, _ in zip(model.posteriors(*sides, prior, job.threads), work, strict=False):
                links = batch.links
                jumps = jumps + batch.jump_counts
                product = links["forward"] * links["reverse"]
                shares = np.sqrt(product) if number < _IBM1_PASSES else product**_AGREEMENT_POWER
                f = batch.source.values.take(links["source"])  # far quicker than [] for records
                e = batch.target.values.take(links["target"])
                for level, pairs in zip(_LEVELS, counts, strict=True):
                    pairs.add(f[level], e[level], shares)
            model.maximise([pairs.sums() for pairs in counts], _DISCOUNT * (number >= _IBM1_PASSES))
            if number + 1 >= _IBM1_PASSES:
                model.learn_jumps(jumps)
        return model

    def load(self, path: Path) -> "HmmModel":
        with ModelFile.opened(path, [KIND]) as file:
            arrays = file.arrays
            *words, stems = map(Vocabulary, file.header["words"])
            tokens = [arrays[f"tokens {side}"].view(TOKEN) for side in range(2)]
            by_word, by_stem = (
                Lexicon(arrays[f"{x} slots"], arrays[f"{x} starts"]) for x in _LEVELS
            )
            return HmmModel(words, stems, tokens, Parameters(by_word, by_stem, arrays["jumps"]))


class _Batch(NamedTuple):
    source: Ragged
    target: Ragged
    links: Array
    jump_counts: Array


@dataclass
class HmmModel:
    words: list[Vocabulary]  # of each side, as are `tokens`
    stems: Vocabulary
    tokens: list[Array]  # a `TOKEN` for each word, and last for an unknown one
    parameters: Parameters
    frequencies: dict[str, list[Array]] = field(default_factory=dict)  # by level and side

    @classmethod
    def untrained(cls, *sides: Encoded) -> "HmmModel":
        """The model before its first pass.

        Its scores come from how often words meet, which is a better start than uniform ones.
        """
        words = [side.vocabulary for side in sides]
        stems = Vocabulary(dict.fromkeys(w[:_STEM_LETTERS] for side in words for w in side.words))
        tokens = [_new_tokens(side, stems) for side in sides]
        frequencies = {}
        lexicons = []
        for level in _LEVELS:
            f, e = (
                s.rows.with_values(t[level][s.rows.values])
                for s, t in zip(sides, tokens, strict=True)
            )
            frequencies[level] = [np.bincount(side.values) for side in (f, e)]
            pairs = cooccurrences(f, e)
            scores = _association(pairs, *frequencies[level])
            cosines = np.sqrt(scores * pairs.values / _size(*frequencies[level]))
            scores *= _START_SCALE * np.sqrt(cosines)
            lexicons.append(Lexicon.of(pairs._replace(values=scores), len(frequencies[level][0])))
        no_jumps = np.zeros((2, _SHARED_ROW + 1 + _WORDS_WITH_JUMPS, 0), np.float32)
        by_word, by_stem = lexicons
        return cls(words, stems, tokens, Parameters(by_word, by_stem, no_jumps), frequencies)

    def maximise(self, counts: Sequence[Pairs], discount: float) -> None:
        lexicons = []
        for level, pairs in zip(_LEVELS, counts, strict=True):
            discounted = pairs._replace(values=pairs.values**2 / (pairs.values + discount + 1e-9))
            scores = pairs._replace(values=_association(discounted, *self.frequencies[level]))
            kept = Pairs(*(column[scores.values > FLOOR / 3] for column in scores))
            lexicons.append(Lexicon.of(kept, len(self.frequencies[level][0])))
        by_word, by_stem = lexicons
        self.parameters = Parameters(by_word, by_stem, self.parameters.jumps)
        for tokens, seen, words in zip(
            self.tokens, self.frequencies["word"], counts[0], strict=False
        ):
            unlinked = np.maximum(seen - np.bincount(words, counts[0].values, len(seen)), 0)
            usual = unlinked.sum() / seen.sum() + 1e-3
            tokens["null"][:-1] = _NULL_ODDS * (unlinked / usual + 2) / (seen + 2)

    def learn_jumps(self, counts: Array) -> None:
        """Estimate the probabilities of the jumps from their counts.

        With none counted yet, only a step to the next word is a little more likely.
        """
        reach = _LONGEST_LEARNT_JUMP
        middle = counts.shape[2] // 2
        if middle:
            counts = counts[:, :, middle - reach : middle + reach + 1]
        else:
            counts = np.zeros((*counts.shape[:2], 2 * reach + 1))
            counts[:, _SHARED_ROW, reach + 1] = 2
        overall = counts.sum(axis=1, keepdims=True) + 1
        jumps = counts + _JUMP_PRIOR * overall / overall.sum(axis=2, keepdims=True)
        padding = (0, 0), (0, 0), (MAX_ALIGNED_TOKENS + 1 - reach,) * 2
        self.parameters = self.parameters._replace(
            jumps=np.pad(jumps, padding, "edge").astype(np.float32)
        )

    def posteriors(
        self, source: Encoded, target: Encoded, prior: Prior | None, threads: int
    ) -> Iterator[_Batch]:
        """The posteriors of the links, a batch of pairs at a time.

        Batches are of a fixed size and come in order, so the threads change no result.
        """
        new_stems: dict[str, int] = {}
        evidence = prior or Prior.none(source.rows.size)
        sides = [
            (text.rows, self._describe(k, text, new_stems))
            for k, text in enumerate((source, target))
        ]

        def infer(rows: slice) -> _Batch:
            numbers = np.arange(rows.start, rows.stop)
            parts = (text.take(numbers) for text, _ in sides)
            f, e = (p.with_values(t.take(p.values)) for p, (_, t) in zip(parts, sides, strict=True))
            jump_counts = np.zeros(self.parameters.jumps.shape, np.float32)
            share = evidence._replace(log_odds=evidence.log_odds.take(numbers))
            links = link_posteriors(self.parameters, f, e, share, jump_counts)
            return _Batch(f, e, links, jump_counts)

        return thread_map(infer, slices(source.rows.size, _BATCH), threads)

    def align(
        self, source: Encoded, target: Encoded, job: Job, prior: Prior | None = None
    ) -> tuple[Ragged, Ragged]:
        batches = self.posteriors(source, target, prior, job.threads)
        total = len(slices(source.rows.size, _BATCH))
        forward, reverse = zip(*map(_decode, progress(batches, "Aligning", total)), strict=True)
        return Ragged.join(forward), Ragged.join(reverse)

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        arrays = {
            f"tokens {side}": tokens.view(np.int32) for side, tokens in enumerate(self.tokens)
        }
        for level, lexicon in zip(_LEVELS, self.parameters[:2], strict=True):
            arrays |= {f"{level} {name}": array for name, array in lexicon._asdict().items()}
        header = {"words": [vocabulary.words for vocabulary in (*self.words, self.stems)]}
        ModelFile(KIND, {**notes, **header}, arrays | {"jumps": self.parameters.jumps}).save(path)

    def _describe(self, side: int, text: Encoded, new_stems: dict[str, int]) -> Array:
        """The `TOKEN` of each word of a text. An unknown word may still have a known stem."""
        if text.vocabulary is self.words[side]:
            return self.tokens[side]
        tokens = self.tokens[side][self.words[side].ids(text.vocabulary.words)]
        stems = [word[:_STEM_LETTERS] for word in text.vocabulary.words]
        tokens["stem"] = self.stems.ids(stems)
        for word in np.flatnonzero(tokens["stem"] < 0):
            tokens["stem"][word] = new_stems.setdefault(
                stems[word], len(self.stems) + len(new_stems)
            )
        return tokens


def _new_tokens(side: Encoded, stems: Vocabulary) -> Array:
    frequencies = np.bincount(side.rows.values, minlength=len(side.vocabulary) + 1)
    tokens = np.zeros(len(frequencies), TOKEN)
    tokens["word"] = np.arange(len(tokens))
    tokens["jumps"] = _SHARED_ROW
    tokens["null"] = _NULL_ODDS
    tokens["stem"][:-1] = stems.ids(word[:_STEM_LETTERS] for word in side.vocabulary.words)
    tokens["trust"] = frequencies / (frequencies + _HALF_TRUST)
    common = np.argsort(-frequencies[:-1], kind="stable")[:_WORDS_WITH_JUMPS]
    tokens["jumps"][common] = _SHARED_ROW + 1 + np.arange(len(common))
    return tokens


def _size(source_frequencies: Array, target_frequencies: Array) -> float:
    return math.sqrt(float(source_frequencies.sum()) * target_frequencies.sum())


def _association(counts: Pairs, source_frequencies: Array, target_frequencies: Array) -> Array:
    """How many times more often each pair is linked than its words' frequencies would have it."""
    source, target = (
        side.astype(np.float32) + 1 for side in (source_frequencies, target_frequencies)
    )
    size = _size(source_frequencies, target_frequencies)
    return counts.values * size / source[counts.sources] / target[counts.targets]


def _decode(batch: _Batch) -> tuple[Ragged, Ragged]:
    """In each direction, each word's likeliest link, if its posterior is high enough."""
    directions = []
    for name, words, partners in (("forward", "target", "source"), ("reverse", "source", "target")):
        links = batch.links.compress(batch.links[name] > _THRESHOLD)
        links = links.take(np.argsort(links[name], kind="stable"))  # the best is written last
        choices = np.full(len(getattr(batch, words).values), -1)
        choices[links[words]] = getattr(batch, partners).positions()[links[partners]]
        directions.append(links_from_choices(getattr(batch, words).with_values(choices)))
    return directions[0], transpose(directions[1])
