from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mtcore.engine.ngram.automaton import END
from mtcore.errors import LopsideError
from mtcore.io import checkpoint
from mtcore.io.reading import read_lines
from mtcore.text.tokens import read_sentences
from mtcore.training.tensors import padded, tensor
from mtcore.training.torch_learner import TorchLearner
from rescoring.models.bag2seq.lookahead import Lookahead
from rescoring.models.model_files import load_model
from rescoring.models.model_table import WORD_MODELS, label_of
from rescoring.models.trainer_protocol import TrainingText
from rescoring.ordering.mix_weights import tune_mix, weighted
from rescoring.search.bag_search import SEARCH_HEURISTICS, SearchSettings, order_bags, order_words
from tests.helpers import word_trainer

BAG = ["the", "old letter", "the", "unseenest", "novel"]
SOURCE = ["der", "alte", "Brief"]
NEURAL = ["nplm", "rnnlm", "bag2seq", "published", "seq2seq", "published-seq2seq"]
MODELS = ["ngram", *NEURAL, "ngram pieces", "bag2seq pieces", "rnnlm pieces", "pretrained"]
MODELS += ["seq2seq pieces", "loose"]
QUICK = ["ngram", "ngram pieces", "bag2seq"]


def words_of(bag, slots):
    return " ".join(bag[slot] for slot in slots).split()


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in MODELS],
)
def test_an_unbounded_beam_equals_brute_force_and_steps_add_up(word_models, name):
    model = word_models(name)
    bags, sources = [BAG, [], ["the"], BAG[::-1]], [SOURCE, [], [], SOURCE[:1]]
    for heuristic in SEARCH_HEURISTICS:
        results = order_bags(
            bags, [(model, 1.0)], SearchSettings(120, heuristic), sources, count=120
        )
        assert results[1] == [(0, [])]
        for k in (0, 2, 3):
            texts = [words_of(bags[k], slots) for _, slots in results[k]]
            assert sorted(texts) == sorted(" ".join(p).split() for p in set(permutations(bags[k])))
            expected = model.score(texts, [sources[k]] * len(texts))
            assert [score for score, _ in results[k]] == pytest.approx(expected, abs=2e-3)
            assert (np.diff(expected) < 2e-3).all()


@pytest.mark.parametrize("max_shift", [None, 1, 2])
def test_a_mix_with_a_limit_on_moves_equals_brute_force(word_models, max_shift):
    mix = [(word_models("bag2seq"), 0.7), (word_models("ngram"), 0.4)]
    (found,) = order_bags([BAG], mix, SearchSettings(120, max_shift=max_shift), count=120)
    allowed = {
        tuple(words_of(BAG, order))
        for order in permutations(range(len(BAG)))
        if all(abs(slot - place) <= (max_shift or 9) for place, slot in enumerate(order))
    }
    texts = [words_of(BAG, slots) for _, slots in found]
    assert sorted(map(tuple, texts)) == sorted(allowed)
    expected = sum(weight * model.score(texts) for model, weight in mix)
    assert [score for score, _ in found] == pytest.approx(sorted(expected)[::-1], abs=1e-3)


@pytest.mark.parametrize("copies", [1, 2], ids=["all in Numba", "as a mix"])
def test_recombination_loses_no_best_path_of_an_ngram_model(word_models, corpus, random, copies):
    model = word_models("ngram")
    bags = [random.choice(sentence, 7).tolist() for sentence in corpus[1][:8]]
    # Over 7 words, a trigram model has at most 35 × 12 states at a step, of up to 5040 prefixes.
    found = order_bags(bags, [(model, 1 / copies)] * copies, SearchSettings(420, "none"))
    best = [model.score(list(map(list, set(permutations(bag))))).max() for bag in bags]
    assert [one[0].score for one in found] == pytest.approx(best, abs=1e-4)


def plain_beam_search(model, bag, beam, heuristic):
    """Equations 3 and 4 of the paper."""
    estimates = dict(zip(bag, model.unigrams(bag), strict=True)) if heuristic == "unigram" else {}
    hypotheses = {(): 0.0}
    for _ in bag:
        extended = {}
        for prefix, score in hypotheses.items():
            state = model.begin([bag])
            for word in prefix:
                state = state.extend(np.zeros((1, 1), int), np.array([[bag.index(word)]]))[0]
            for word, step in zip(bag, state.next_scores()[0, 0], strict=True):
                if word not in prefix:
                    extended[*prefix, word] = score + step
                    if heuristic == "upper-bound":
                        estimates[word] = max(estimates.get(word, -np.inf), step)
        ranked = sorted(
            extended, key=lambda p: 0.9999 * sum(estimates.get(w, 0) for w in p) - extended[p]
        )
        hypotheses = {prefix: extended[prefix] for prefix in ranked[:beam]}
    return model.score(list(map(list, hypotheses))).max()


@pytest.mark.parametrize("heuristic", SEARCH_HEURISTICS)
@pytest.mark.slow
def test_a_narrow_beam_prunes_as_the_plain_version_does(word_models, corpus, heuristic):
    model, bags = word_models("rnnlm"), [sorted(set(words)) for words in corpus[1][:6]]
    found = order_bags(bags, [(model, 1.0)], SearchSettings(3, heuristic, recombine=False))
    expected = [plain_beam_search(model, bag, 3, heuristic) for bag in bags]
    assert [one[0].score for one in found] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", NEURAL)
@pytest.mark.slow
def test_each_neural_model_learns_the_grammar(word_models, corpus, random, name):
    sources, sentences = corpus[0][1500:], corpus[1][1500:]
    model, shuffled = word_models(name), [random.permutation(s).tolist() for s in sentences]
    assert np.mean(model.score(sentences, sources) > model.score(shuffled, sources) + 3) > 0.95
    assert model.history[-1]["perplexity"] < model.history[0]["perplexity"]


@pytest.mark.parametrize("preset", WORD_MODELS.options()["preset"].choices)
def test_each_preset_describes_each_kind_of_model(preset):
    labels = [label_of(word_trainer(kind, preset=preset)) for kind in WORD_MODELS.names]
    assert ("published bag2seq" in labels) == preset.startswith("paper")


@pytest.mark.slow
def test_a_reverse_model_sees_that_a_translation_is_cut_short(word_models, corpus):
    model, sources, sentences = word_models("reverse"), corpus[0][1500:], corpus[1][1500:]
    cut = [[*words[:2], words[-1]] for words in sentences]
    assert np.mean(model.score(sentences, sources) > model.score(cut, sources)) > 0.9


@pytest.mark.parametrize("name", ["seq2seq", "published-seq2seq", "r2l"])
@pytest.mark.slow
def test_seq2seq_follows_its_source(word_models, corpus, name):
    model, sources, sentences = word_models(name), corpus[0][1500:], corpus[1][1500:]
    assert np.mean(model.score(sentences, sources) > model.score(sentences, sources[::-1])) > 0.8
    with pytest.raises(LopsideError, match="--source"):
        order_words(sentences, [(model, 1.0)])


@pytest.mark.parametrize("name", ["bag2seq", "published"])
@pytest.mark.slow
def test_bag2seq_cannot_see_the_order_of_its_bag(word_models, name):
    model, bag = word_models(name), ["the", "old", "letter", "has", "."]
    ahead, back = (model.begin([one]).next_scores()[0, 0] for one in (bag, bag[::-1]))
    assert ahead == pytest.approx(back[::-1], abs=1e-4)


def test_the_default_bag2seq_is_a_distribution_over_the_orders_of_a_bag(word_models):
    orders = list(map(list, set(permutations(["the", "letter", "the", "unseen", "old"]))))
    assert np.exp(word_models("bag2seq").score(orders)).sum() == pytest.approx(1, abs=1e-4)


def test_the_lookahead_spares_a_word_that_another_is_waiting_for():
    # Slot 0 must be followed by 1, which may be followed by 0 or 2, which ends the sentence.
    successors = torch.tensor([[[0, 1, 0, 0], [0.5, 0, 0.5, 0], [0, 0, 0, 1], [1, 0, 0, 0.0]]])
    bags, lookahead = torch.tensor([[7, 8, 9, END]]), Lookahead(width=4, rounds=2)
    is_left = torch.tensor([[[True, True, True, False], [False, True, True, False]]])
    costs = lookahead.costs(bags, successors, is_left, torch.where(is_left, 0.0, -1e9))
    assert costs[0, 0, 0] < costs[0, 0, 1]
    assert costs[0, 1, 1] < costs[0, 1, 2] - 2  # with 0 used, nothing else wants 1


@torch.inference_mode()
@pytest.mark.slow
def test_the_mixture_s_perplexity_is_that_of_its_step_scores(word_models, corpus):
    model = word_models("seq2seq")
    network, every = model.network, tensor(np.arange(len(model.network.bias)))[None]
    source = padded(model.contexts(corpus[1][:1], corpus[0][:1]))
    tokens = padded(model.alphabet.sentences(corpus[1][:1]))
    memory, expected = network.encode(source), 0.0
    state = network.start(memory, tokens.shape[1])
    for token in tokens[0]:
        expected -= network.scores(memory, state, every).log_softmax(-1)[0, 0, token].item()
        state = network.step(memory, state, token.reshape(1, 1))
    assert network.loss(source, tokens).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_a_prefix_tree_scores_as_each_sentence_does_alone(word_models, corpus, random, monkeypatch):
    monkeypatch.setattr("rescoring.models.neural.prefix_tree._SCORING_TOKENS", 200)
    model, rows = word_models("seq2seq"), random.integers(12, size=80)
    sentences = [[w for w in corpus[1][row] if random.random() < 0.8] for row in rows] + [[]]
    sources = [corpus[0][row] for row in rows] + [[]]
    memory = model.network.encode(padded(model.contexts(sentences, sources), -1))
    alone = model.network.score_whole(memory, padded(model.alphabet.sentences(sentences), -1))
    assert model.score(sentences, sources) == pytest.approx(alone.tolist(), abs=1e-3)


@pytest.mark.parametrize("name", [name for name in NEURAL if name != "seq2seq"])
@pytest.mark.slow
def test_shared_prefixes_score_as_the_training_loss_does(word_models, corpus, name):
    model, (sources, sentences) = word_models(name), (side[:30] for side in corpus[:2])
    if model.trainer.softmax == "nce":
        model.network.noise = 0  # compare exact probabilities
    try:
        sides = model.contexts(sentences, sources), model.alphabet.sentences(sentences)
        loss = model.network.loss(*(padded(side, -1) for side in sides)).item()
        assert -model.score(sentences, sources).sum() == pytest.approx(loss, rel=1e-4)
    finally:
        if model.trainer.softmax == "nce":
            model.network.noise = model.trainer.noise


@pytest.mark.slow
def test_a_pretrained_model_scores_as_it_does_without_a_cache(word_models, causal_model):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    ids = AutoTokenizer.from_pretrained(causal_model).encode("<e> the old unseenest letter<e>")
    logits = AutoModelForCausalLM.from_pretrained(causal_model)(torch.tensor([ids])).logits[0]
    expected = logits.log_softmax(-1)[range(len(ids) - 1), ids[1:]].sum().item()
    found = word_models("pretrained").score([["the", "old", "unseenest", "letter"], ["the"]])
    assert found[0] == pytest.approx(expected, abs=1e-3)


def test_blank_lines_teach_an_ngram_model_nothing(corpus):
    clean, probes = corpus[1][:100], [[], *corpus[1][100:105]]
    models = (word_trainer("ngram").train(TrainingText(text)) for text in (clean, [[], *clean, []]))
    np.testing.assert_array_equal(*(model.score(probes) for model in models))


@pytest.mark.parametrize("name", ["ngram", "rnnlm", "bag2seq pieces"])
@pytest.mark.slow
def test_any_bag_comes_back_as_a_permutation_whatever_its_order(word_models, random, name):
    words = ["the", "the", "THE", "letter", "<s>", "</s>", "<unk>", "zq", "qz", "a\xa0b", "|||"]
    bags = [random.choice(words, size).tolist() for size in [*range(12), 300]]
    mix = [(word_models(name), 1.0)]
    output = order_words(bags, mix, SearchSettings(4))
    assert list(map(sorted, output)) == list(map(sorted, bags))
    assert (
        order_words([bag[::-1] for bag in bags[:-1]], mix, SearchSettings(4), threads=2)
        == output[:-1]
    )


@pytest.mark.slow
def test_a_score_depends_on_neither_its_batch_nor_its_spelling(word_models, corpus):
    sentences = [*corpus[1][:5], [], ["the"], ["the", "old"] * 200]
    for model in map(word_models, ("ngram", "bag2seq", "published")):
        alone = [model.score([sentence])[0] for sentence in sentences]
        assert model.score(sentences) == pytest.approx(alone, abs=1e-2)
        assert model.score([["OLD", "LETTER"]]) == pytest.approx(model.score([["old", "letter"]]))


@pytest.mark.parametrize("kind", ["rnnlm", "seq2seq"])
def test_training_that_was_killed_ends_as_if_it_had_not_been(corpus, tmp_path, monkeypatch, kind):
    training = word_trainer(kind, width=16, passes=2)
    text = TrainingText(corpus[1][:200], corpus[0][:200])
    unbroken, learn, steps = training.train(text), TorchLearner.learn, []

    def fragile(run, rows):
        steps.append(run.steps)
        if len(steps) in (4, 14):
            raise KeyboardInterrupt
        learn(run, rows)

    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(TorchLearner, "learn", fragile)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            training.train(text, checkpoint=tmp_path / "state")
    resumed = training.train(text, checkpoint=tmp_path / "state")
    assert steps.count(0) == 1
    assert resumed.history == unbroken.history
    assert (resumed.score(*text) == unbroken.score(*text)).all()


def test_bobyqa_turns_down_a_harmful_model(word_models, corpus):
    backwards = word_trainer("ngram").train(TrainingText([words[::-1] for words in corpus[1]]))
    models, dev, search = [backwards, word_models("ngram")], corpus[1][1500:], SearchSettings(2)
    weights = tune_mix(models, dev, search)
    assert weights["Ngram0"][0] < weights["Ngram1"][0]
    before, after = (order_words(dev, *weighted(models, w, search)) for w in (None, weights))
    assert sum(map(list.__eq__, after, dev)) > sum(map(list.__eq__, before, dev))


def test_a_kenlm_binary_orders_as_its_arpa_file_does(reference):
    pytest.importorskip("kenlm", reason="needs the kenlm extra")
    bags = [words[:6] for words in read_sentences(reference / "train.en")[:20]]
    mixes = [[(load_model(reference / name), 1.0)] for name in ("lm.arpa.gz", "lm.kenlm.bin")]
    ours, theirs = (
        [one[0].score for one in order_bags(bags, m, SearchSettings(720))] for m in mixes
    )
    assert theirs == pytest.approx(ours, abs=1e-3)
    assert mixes[1][0][0].score(bags) == pytest.approx(mixes[0][0][0].score(bags), abs=1e-3)


@pytest.mark.slow
def test_the_commands_train_tune_and_order(run, files, tmp_path):
    def lopside(line, **options):
        return run("lopside", *line.split(), cwd=tmp_path, **options).stdout

    (tmp_path / "text").write_text("\n".join(read_lines(files / "train.en")))
    lopside("lm train ngram text -o lm.arpa.gz")
    lopside("lm train ngram text --order 2 -o lm.lop")
    lopside("lm tune text -m lm.lop -m lm.arpa.gz --trials 2 -o weights")
    order = "order -m lm.lop -m lm.arpa.gz --weights weights"
    assert lopside(f"{order} --units", input="has bought\t.\tthe old letter\tThe baker\n\n") == (
        "The baker\thas bought\tthe old letter\t.\n\n"
    )
    lines = lopside(f"{order} --nbest 9", input="let@@ ter the\n").splitlines()
    assert sorted(line.split("|||")[1].strip() for line in lines) == [
        "let@@ ter the",
        "the let@@ ter",
    ]
    lopside("order -m lm.lop --weights weights", status=1)


@given(
    st.lists(st.sampled_from([*BAG, "baker", "has", "."]), min_size=1, max_size=5),
    st.sampled_from(SEARCH_HEURISTICS),
    st.integers(1, 4),
)
def test_any_beam_orders_a_bag_and_a_wide_one_finds_its_best(word_models, bag, heuristic, beam):
    model = word_models("ngram")
    best = model.score([" ".join(order).split() for order in permutations(bag)]).max()
    for size in (beam, 120):
        (((score, slots),),) = order_bags([bag], [(model, 1.0)], SearchSettings(size, heuristic))
        assert sorted(slots) == list(range(len(bag)))
        assert score == pytest.approx(model.score([words_of(bag, slots)])[0], abs=1e-3)
    assert score == pytest.approx(best, abs=1e-3)
