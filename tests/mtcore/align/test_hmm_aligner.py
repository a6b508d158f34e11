from itertools import product

import numpy as np
import pytest

from mtcore.align import hmm_posteriors
from mtcore.align.aligner_protocol import align
from mtcore.align.hmm_aligner import HmmAligner
from mtcore.align.hmm_lexicon import Lexicon, PairCounts, Pairs, cooccurrences, look_up, table_of
from mtcore.align.hmm_posteriors import FLOOR, TOKEN, Parameters, Prior, link_posteriors
from mtcore.formats.links import format_links
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Ragged

REACH = 8


def posteriors_by_enumeration(scores, words, positions, jumps):
    """Sum over every alignment. An unaligned word, at position -1, makes no jump."""
    size, sums, total = len(positions), np.zeros(scores.shape), 0.0

    def jump(start, end):
        row = jumps[positions[start]["jumps"] if start >= 0 else hmm_posteriors.START_ROW]
        return row[REACH + end - start] / row[REACH - start : REACH - start + size + 1].sum()

    for alignment in product(range(-1, size), repeat=len(words)):
        last, weight = -1, 1.0
        for j, i in enumerate(alignment):
            weight *= words[j]["null"] if i < 0 else jump(last, i) * scores[j, i]
            last = last if i < 0 else i
        weight *= jump(last, size)
        total += weight
        for j, i in enumerate(alignment):
            sums[j, i] += weight * (i >= 0)
    return sums / total


def tokens(random, size, first_stem):
    made = np.zeros(size, TOKEN)
    made["word"], made["stem"], made["trust"] = range(size), first_stem + np.arange(size), 1
    made["jumps"], made["null"] = random.integers(1, 3, size), random.uniform(0.1, 0.3, size)
    return made


@pytest.mark.parametrize("sizes", [(1, 1), (1, 3), (3, 4), (4, 4), (5, 2)])
@pytest.mark.parametrize("has_prior", [False, True])
def test_posteriors_are_those_of_all_alignments(random, sizes, has_prior):
    f, e = tokens(random, sizes[0], 0), tokens(random, sizes[1], 10)
    scores, jumps = random.uniform(0.2, 3, sizes), random.uniform(0.2, 1, (2, 3, 2 * REACH + 1))
    lexicon = Lexicon.of(Pairs(*np.indices(sizes, np.int32).reshape(2, -1), scores.ravel()), len(f))
    model = Parameters(lexicon, lexicon, jumps.astype(np.float32))
    sides = (Ragged.from_lengths(side, [len(side)]) for side in (f, e))
    prior, scores = Prior.none(1), scores + FLOOR
    if has_prior:
        grid = random.integers(-10, 10, sizes, np.int8)
        prior = Prior(Ragged.from_lengths(grid.ravel(), [grid.size]), 0.5)
        scores = np.sqrt(scores) * np.exp(hmm_posteriors.PRIOR_UNIT * grid)
    links = link_posteriors(model, *sides, prior, np.zeros_like(model.jumps))
    forward = posteriors_by_enumeration(scores.T, e, f, jumps[0]).T
    reverse = posteriors_by_enumeration(scores, f, e, jumps[1])
    assert len(links) >= np.count_nonzero(forward * reverse > 0.01) > 0
    at = links["source"], links["target"]
    assert links["forward"] == pytest.approx(forward[at], abs=0.01)  # the beam drops a little
    assert links["reverse"] == pytest.approx(reverse[at], abs=0.01)


def test_a_lexicon_keeps_nearly_every_score_and_invents_none(random):
    scores = (random.random((20, 200)) < 0.1) * random.uniform(1, 2, (20, 200)).astype(np.float32)
    at = np.array(np.nonzero(scores), np.int32)
    lexicon = Lexicon.of(Pairs(*at, scores[tuple(at)]), 20)
    rows = [table_of(lexicon, f) for f in range(22)]
    found = np.array([[look_up(lexicon.slots, row, e) for e in range(200)] for row in rows])
    assert not found[20:].any()
    assert ((found[:20] == scores) | (found[:20] == 0)).all()
    assert np.count_nonzero(found) > 0.95 * at.shape[1]


def test_cooccurrences_are_those_of_a_plain_count(random):
    sides = [[random.integers(0, 9, random.integers(1, 6)) for _ in range(30)] for _ in range(2)]
    plain = PairCounts()
    for f, e in zip(*sides, strict=True):
        pairs = np.array(list(product(f, e)))
        plain.add(*pairs.T, np.full(len(pairs), len(pairs) ** -0.5))
    rows = (
        Ragged.from_lengths(np.concatenate(s, dtype=np.int32), list(map(len, s))) for s in sides
    )
    ours, expected = (
        {(f, e): n for f, e, n in zip(*x, strict=True)}
        for x in (cooccurrences(*rows), plain.sums())
    )
    assert ours == pytest.approx(expected)


def test_it_does_not_favour_the_diagonal(random):
    source = [[f"{word}s" for word in random.integers(0, 40, 6)] for _ in range(400)]
    target = [[f"t{word}" for word in reversed(sentence)] for sentence in source]
    lines = list(format_links(align(source, target, HmmAligner())))
    assert lines.count("0-5 1-4 2-3 3-2 4-1 5-0") > 390


def test_threads_change_no_link(corpus):
    one, three = (align(*corpus[:2], HmmAligner(), threads).rows() for threads in (1, 3))
    assert list(one) == list(three)


def test_a_saved_aligner_repeats_its_links_and_takes_new_words(lopside, files, tmp_path):
    sides = f"{files}/train.de {files}/train.en"
    assert lopside(f"align {sides} --save-model a.lop") == lopside(f"align {sides} --model a.lop")
    (tmp_path / "new").write_text("Xaver hat den Brief gekauft . ||| Xaver has bought the letter .")
    lopside("align new --model a.lop -o new.links")
    assert read_lines(tmp_path / "new.links") == ["0-0 1-1 2-3 3-4 4-2 5-5"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--save-model text", "text"),
        ("--save-model a -o a", "a file of its own"),
        ("--save-model a --aligner builtin", "no model to save"),
        ("--model text", "not a Lopside model"),
    ],
)
def test_a_wrong_use_of_a_model_is_refused(lopside, tmp_path, flags, message):
    (tmp_path / "text").write_text("a ||| b")
    assert message in lopside(f"align text {flags}", status=1)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a ||| b"]
