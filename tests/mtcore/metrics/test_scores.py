from itertools import product

import numpy as np
import pytest
import sacrebleu

from mtcore.metrics.bleu import bleu, bleu_statistics
from mtcore.metrics.chrf import characters, chrf_statistics
from mtcore.metrics.corpus_scores import BLEU, CHRF, METRICS, merit, metric_scores
from mtcore.metrics.significance import holm, welch_test
from mtcore.text.vocabulary import Vocabulary
from mtcore.tuning.mert import Candidates, mert
from pipeline.report.page import answer
from pipeline.report.tables import legend, p_value
from rescoring.compare_systems import compare
from third_party.sacrebleu_scoring import Scoring, ScoringRules

SACREBLEU = {
    "bleu": sacrebleu.BLEU(),
    "ter": sacrebleu.TER(case_sensitive=True),
    "chrf": sacrebleu.CHRF(),
}


@pytest.fixture
def lines(random):
    def lines(count):
        return [
            " ".join(random.choice(["a", "bb", "Cc"], random.integers(3, 9))) for _ in range(count)
        ]

    return lines


def compared(reference, baseline, system, **options):
    scoring = Scoring([reference], ScoringRules(tokenizer="13a"))
    sides = [
        (name, list(map(scoring.statistics, runs))) for name, runs in enumerate((baseline, system))
    ]
    return compare(sides, **options)[1]


@pytest.mark.parametrize("size", [1, 2, 40])
def test_tuning_bleu_equals_sacrebleu_with_several_references(lines, size):
    output, *references = (lines(size) for _ in range(4))
    vocabulary = Vocabulary(["a", "bb", "Cc"])
    ours, *theirs = (
        vocabulary.encode([line.split() for line in side]) for side in (output, *references)
    )
    totals = bleu_statistics(ours, np.arange(size), theirs).sum(axis=0, dtype=float)
    assert bleu(totals) == pytest.approx(sacrebleu.corpus_bleu(output, references).score)


@pytest.mark.parametrize("metric", METRICS)
def test_scores_and_p_agree_with_sacrebleu_and_exact_enumeration(lines, metric):
    reference, baseline, system = (lines(6) for _ in range(3))

    def score(output):
        return SACREBLEU[metric].corpus_score(output, [reference]).score

    gaps = []
    for swaps in product((0, 1), repeat=6):
        pairs = list(zip(baseline, system, swaps, strict=True))
        gaps.append(abs(score([p[p[2]] for p in pairs]) - score([p[1 - p[2]] for p in pairs])))
    figures = compared(reference, [baseline], [system])[metric]
    assert figures["score"] == pytest.approx(score(system))
    assert figures["p"] == np.mean(np.array(gaps) >= gaps[0] - 1e-9)


@pytest.mark.parametrize(("words", "longest"), [(3, 12), (8, 30), (30, 70), (2, 45)])
def test_ter_and_chrf_equal_sacrebleu_with_several_references(random, words, longest):
    def line():
        return " ".join(map(str, random.integers(words, size=random.integers(longest))))

    output, *references = ([line() for _ in range(300 // longest)] for _ in range(3))
    statistics = Scoring(references, ScoringRules(tokenizer="13a")).statistics(output)
    present = [[line or None for line in lines] for lines in references]
    present[0] = [a if a or b else "" for a, b in zip(*present, strict=True)]  # one must stay
    for name, metric in SACREBLEU.items():
        assert statistics[name].tolist() == metric._extract_corpus_statistics(output, present)


def test_intervals_agree_with_sacrebleu_and_holm_with_a_worked_example(lines):
    reference, baseline, system = (lines(200) for _ in range(3))
    figures = compared(reference, [baseline], [system])["bleu"]
    theirs = SACREBLEU["bleu"].corpus_score(system, [reference], n_bootstrap=1000)
    assert np.diff(figures["interval"])[0] / 2 == pytest.approx(theirs._ci, rel=0.15)
    assert compared(reference, [baseline], [baseline])["bleu"]["gain_interval"] == [0, 0]
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_sampling_approaches_enumeration(lines):
    reference, baseline, system = (lines(15) for _ in range(3))
    exact, sampled = (
        compared(reference, [baseline], [system], trials=n)["bleu"]["p"] for n in (2**15, 10_000)
    )
    assert sampled != exact
    assert sampled == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("changed", [0, 1])
def test_identical_systems_or_one_changed_sentence_give_p_1(lines, changed):
    reference, baseline = lines(50), lines(50)
    row = compared(reference, [baseline], [reference[:changed] + baseline[changed:]])
    assert [row[metric]["p"] for metric in METRICS] == [1, 1, 1]


def test_runs_give_a_mean_and_a_spread_and_copies_add_no_significance(lines):
    reference, baseline, first, second = (lines(30) for _ in range(4))
    figures = compared(reference, [baseline], [first, second])["bleu"]
    scores = [sacrebleu.corpus_bleu(run, [reference]).score for run in (first, second)]
    assert (figures["score"], figures["spread"]) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
    once, thrice = (compared(reference, [baseline] * n, [first] * n)["bleu"]["p"] for n in (1, 3))
    assert once == thrice
    assert compared(reference, [baseline] * 3, [reference] * 3)["bleu"]["p"] == 1 / 10_001


def test_mert_does_as_well_as_a_fine_sweep_of_the_circle(lines, random):
    vocabulary = Vocabulary(["a", "bb", "Cc"])
    for _ in range(5):
        output, reference = (
            vocabulary.encode([line.split() for line in lines(n)]) for n in (120, 12)
        )
        statistics = bleu_statistics(output, np.arange(120) // 10, [reference])
        values = random.integers(-9, 9, (120, 2)).astype(np.float32)
        candidates = Candidates(values, statistics, np.arange(0, 121, 10), BLEU)
        swept = max(
            candidates.merit(np.array([np.cos(a), np.sin(a)])) for a in np.arange(0.001, 6.28, 0.01)
        )
        assert candidates.merit(mert(candidates, np.ones(2), random)) >= swept - 1e-3


def test_mert_runs_differ_by_their_first_axis_when_no_restart_wins(lines, random):
    vocabulary = Vocabulary(["a", "bb", "Cc"])
    output, reference = (vocabulary.encode([line.split() for line in lines(n)]) for n in (600, 30))
    statistics = bleu_statistics(output, np.arange(600) // 20, [reference])
    values = random.normal(size=(600, 8)).astype(np.float32)
    candidates = Candidates(values, statistics, np.arange(0, 601, 20))
    runs = (mert(candidates, np.ones(8), random, restarts=0, first_axis=k) for k in range(3))
    assert len({tuple(run) for run in runs}) == 3


def test_welchs_test_gives_the_t_distributions_tail():
    # Equal variances, so 4 degrees of freedom, where the tables give t = 2.776 for p = 0.05.
    gap = 2.776 * (2 / 3) ** 0.5
    assert welch_test([0, 1, 2], [gap, gap + 1, gap + 2]) == pytest.approx(0.05, abs=1e-4)
    assert welch_test([25.14, 25.18, 25.22], [25.17, 25.53, 25.89]) == pytest.approx(0.23, abs=0.01)
    assert (welch_test([1, 1], [1, 1]), welch_test([1, 1], [2, 2])) == (1, 0)
    assert welch_test([1], [2, 3]) is None


@pytest.mark.slow
def test_with_no_true_difference_at_most_one_comparison_in_twenty_gets_a_star(random):
    """Each tuning run is better or worse on all its sentences, as real ones are."""
    lengths = random.integers(10, 30, (300, 1))
    totals, rates = lengths - np.arange(4), np.array([0.6, 0.35, 0.2, 0.12])

    def run():
        matches = random.binomial(totals, rates * random.normal(1, 0.04))
        return {"bleu": np.hstack([lengths, lengths, matches, totals])}

    def figures():
        return compare([(name, [run(), run(), run()]) for name in "ab"], trials=200)[1]["bleu"]

    trials = [figures() for _ in range(400)]
    assert np.mean([trial["p"] < 0.05 for trial in trials]) > 0.14
    assert np.mean([p_value(trial).endswith("*") for trial in trials]) <= 0.05


def test_the_verdict_needs_both_tests_and_a_tuned_loser(lines):
    reference, baseline = lines(60), lines(60)
    lucky = compared(reference, [baseline] * 3, [reference, baseline, baseline])
    single = compared(reference, [baseline], [reference])
    base = {"name": "base", "bleu": {"score": 0}}
    assert lucky["bleu"]["p"] < 0.001
    assert "is not significant" in answer("It", lucky, base)
    assert "no verdict, from one run" in answer("It", single, base)
    assert "two runs" in legend([single]) and "*" not in p_value(single["bleu"])
    for untuned, has_star in (((), True), ([1], True), ([0], False)):
        row = compared(reference, [baseline] * 2, [reference] * 2, untuned=untuned)
        assert ["*" in p_value(row[metric]) for metric in ("bleu", "ter")] == [has_star] * 2


def test_tuning_chrf_equals_sacrebleu(lines):
    output, reference = [*lines(30), "a", "bb a Cc"], [*lines(30), "a bb Cc bb", "a"]
    statistics = chrf_statistics(characters(output), np.arange(32), [characters(reference)])
    assert statistics.tolist() == SACREBLEU["chrf"]._extract_corpus_statistics(output, [reference])


def test_tuning_gains_nothing_by_padding():
    reference = [characters(["the baker bought a letter"])]
    guess = "the baker bought the xy"
    outputs = guess, f"{guess} a letter or a map"
    both = (chrf_statistics(characters([line]), np.arange(1), reference) for line in outputs)
    totals = np.array([rows.sum(axis=0) for rows in both], float)
    held = [merit(CHRF, row) for row in totals]
    assert np.diff(metric_scores(CHRF, totals)) > 0 > np.diff(held)


def test_mert_finds_no_false_optimum_where_all_lines_meet(lines, random):
    """Along the only weight that is not 0, every list's lines cross in one point."""
    vocabulary = Vocabulary(["a", "bb", "Cc"])
    output, reference = (vocabulary.encode([s.split() for s in lines(n)]) for n in (4000, 200))
    statistics = bleu_statistics(output, np.arange(4000) // 20, [reference])
    for _ in range(30):
        values = (30 * random.normal(size=(4000, 1))).astype(np.float32)
        candidates = Candidates(values, statistics, np.arange(0, 4001, 20))
        (weight,) = mert(candidates, np.ones(1), random, restarts=0)
        assert candidates.merit(np.array([weight])) == max(
            map(candidates.merit, np.array([[1.0], [-1.0]]))
        )
