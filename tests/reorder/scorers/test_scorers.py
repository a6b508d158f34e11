import json
import math
import re
import subprocess
import sys
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
import torch

from mtcore.errors import LopsideError
from mtcore.formats.links import format_links, parse_links, read_links
from mtcore.io import checkpoint
from mtcore.kernels.arrays import Ragged
from mtcore.text.tokens import read_sentences
from mtcore.training.tensors import device, weights_of
from reorder.examples import Examples, Text
from reorder.oracle import oracle_orders
from reorder.permutations import invert, permute, permute_links, sort_rows, write_orders
from reorder.quality import order_quality
from reorder.reorderer import Reorderer
from reorder.scorers import linear, paper
from reorder.scorers import linear_adagrad as learning
from reorder.scorers.linear import LinearScorer, coarse
from reorder.scorers.linear_features import describe
from reorder.scorers.lstm import LstmScorer, vector_numbers
from reorder.scorers.lstm_network import Network
from reorder.scorers.token_attributes import TAG, WORD
from reorder.scorers.word_classes import induce_classes
from tests.helpers import scorer_trainer


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("paper", [[1, 4, 2, 3, 0], [0, 1]]), ("neighbour", [[3, 4, 0, 1, 2], [0, 1]])],
)
def test_german_prime(rule, expected):
    links = parse_links(["0-2 2-0 2-4 2-5 3-1", ""], "links")
    assert list(oracle_orders([5, 2], links, rule).rows()) == expected


def test_links_follow_their_words_and_can_be_moved_back(corpus, random):
    german, _, links = corpus
    lengths = [len(sentence) for sentence in german]
    orders = sort_rows(Ragged.from_lengths(random.random(sum(lengths)), lengths))
    moved = permute_links(links, orders)

    def linked_words(sentences, rows):
        return [
            sorted((s[i], j) for i, j in row) for s, row in zip(sentences, rows.rows(), strict=True)
        ]

    assert linked_words(permute(german, orders), moved) == linked_words(german, links)
    assert list(format_links(permute_links(moved, invert(orders)))) == list(format_links(links))


def test_quality_agrees_with_the_yardstick(shared, tmp_path, random):
    links = shared / "data/ja-en/dev.links"
    lengths = [len(sentence) for sentence in read_sentences(shared / "data/ja-en/dev.ja")]
    keys = np.arange(sum(lengths)) + 3 * random.normal(size=sum(lengths))
    write_orders(tmp_path / "orders", orders := sort_rows(Ragged.from_lengths(keys, lengths)))
    command = [sys.executable, shared / "tools/score_order.py", links, tmp_path / "orders"]
    ours = order_quality(orders, read_links(links))._asdict()
    assert {name: round(v, 1) for name, v in ours.items()} == json.loads(
        subprocess.check_output(command)
    )


def test_induced_classes_are_a_local_optimum_of_the_bigram_likelihood(random):
    sentences = Ragged.from_rows([random.integers(12, size=6).tolist() for _ in range(40)])

    def likelihood(classes):
        text = [*(c for row in sentences.rows() for c in (-1, *classes[row])), -1]
        bigrams, sizes = (
            sum(n * math.log(n) for n in Counter(x).values()) for x in (pairwise(text), text[1:])
        )
        return bigrams - 2 * sizes

    found = induce_classes(sentences, 12, 3)
    for word, label in np.ndindex(12, 3):
        assert likelihood(np.where(np.arange(12) == word, label, found)) <= likelihood(found) + 1e-9


def test_the_log_odds_start_equals_a_plain_count_of_the_22_templates(random, monkeypatch):
    monkeypatch.setattr(paper.feature_templates, "table_rows", lambda *_: 1 << 21)
    corpus = Ragged.from_lengths(random.integers(3, size=(17, 5)).astype(np.int32), [13, 4])
    places = sort_rows(corpus.with_values(random.random(17)))

    def features(tokens, left, right):
        def value(letter, at):
            return (
                tokens[at][WORD if letter == "w" else TAG]
                if 0 <= at < len(tokens)
                else at < 0 and "<s>"
            )

        distance = right - left
        for template in paper.TEMPLATES:
            for between in range(left + 1, right) if "tb" in template else [0]:
                anchors = {"l": left, "r": right, "b": between}
                atoms = re.findall(r"(\w)(\w)([-+]1)?", template)
                values = tuple(repr(value(a, anchors[side] + int(k or 0))) for a, side, k in atoms)
                yield template, values
                yield (
                    template,
                    values,
                    distance if distance <= 5 else ">5" if distance <= 10 else ">10",
                )

    counts, pairs = Counter(), []
    for tokens, place in zip(corpus.rows(), places.rows(), strict=True):
        for left, right in combinations(range(len(tokens)), 2):
            pairs.append(list(features(tokens, left, right)))
            counts.update((feature, place[left] < place[right]) for feature in pairs[-1])
    expected = [
        sum(math.log((counts[f, True] + 0.5) / (counts[f, False] + 0.5)) for f in p) for p in pairs
    ]
    scores = np.zeros(13**2 + 4**2, np.float32)
    paper._score_all(paper._TEMPLATES, corpus, paper._log_odds(corpus, places.values), scores)
    found = [
        *scores[:169].reshape(13, 13)[np.triu_indices(13, 1)],
        *scores[169:].reshape(4, 4)[np.triu_indices(4, 1)],
    ]
    assert len(set(paper.TEMPLATES)) == 22
    assert found == pytest.approx(expected, abs=1e-3)


def test_packed_linear_scores_equal_a_plain_sum_of_float_weights(model, corpus, random):
    table, text = random.normal(size=(4096, 8)).astype(np.float32), Text([max(corpus[0], key=len)])
    table = np.round(32 * table).clip(-127, 127) / 32  # the steps that a model keeps
    scorer = LinearScorer(model.scorer.lexicon, model.scorer.templates, coarse(table))
    features = scorer._features
    tokens = describe(scorer.lexicon, text).values
    size = len(text.words[0])
    rows = dict(
        zip(combinations(range(size), 2), learning._pair_rows(features, tokens, 4095), strict=True)
    )
    logits = learning._logits(features, table, np.array(list(rows.values())), size)
    keep, follow = (grid.reshape(size, size) for grid in scorer.score(text)[1:3])
    for left, right in rows:
        fired = [*rows[left, right][: features.pairs_end]]
        for between in range(left, right):
            fired += [*rows[left, between + 1][features.pairs_end : features.onward_end]]
            fired += [*rows[between, right][features.onward_end :]]
        expected = pytest.approx(table[fired, :3].sum(axis=0), abs=0.02)
        assert logits[left, right] == expected
        assert [keep[left, right], follow[left, right], follow[right, left]] == expected


def test_the_lstm_kernels_score_as_the_torch_network_does(model, corpus):
    lexicon, text = model.scorer.lexicon, Text([max(corpus[0], key=len) * 2, ["a", "b", "c"]])
    torch.manual_seed(1)
    network = Network(len(lexicon) + 3 * 1024).to(device()).eval().requires_grad_(False)
    for weights in network.parameters():
        weights.normal_(std=0.3)  # large enough to saturate some gates
    padded, longest = network(vector_numbers(lexicon, text)).cpu().numpy(), text.lengths[0]
    for row, size in enumerate(text.lengths):
        scores = LstmScorer(lexicon, weights_of(network)).score(text.take([row]))
        keep, follow = (grid.reshape(size, size) for grid in (scores.keep, scores.follow))
        found = np.stack([keep, follow, follow.T], axis=-1)[np.triu_indices(size, 1)]
        expected = padded[row, np.triu_indices(longest, 1)[1] < size]
        assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("scorer", "floor"), [("linear", 60), ("paper", 40), ("lstm", 60), ("encoder", 15)]
)
@pytest.mark.slow
def test_a_scorer_learns_the_grammar_and_only_ever_permutes(
    scorer, floor, examples, request, tmp_path, random
):
    if scorer == "encoder":
        training = scorer_trainer(
            scorer, passes=12, encoder=request.getfixturevalue("tiny_encoder")
        )
    else:
        training = scorer_trainer(scorer, rule="neighbour")
    trained = Reorderer.train(examples.take(np.arange(1400)), trainer=training)
    trained.save(tmp_path / "model")
    loaded, test = Reorderer.load(tmp_path / "model"), examples.take(np.arange(1400, 1600))
    orders = loaded.orders(test.text.words, threads=2)
    assert list(orders.rows()) == list(trained.orders(test.text.words).rows())
    assert order_quality(orders, test.links).uncrossed > floor
    words = [*test.text.words[0], "unseen", "<s>", "|||", "7", "\u200b"]
    odd = [random.choice(words, size).tolist() for size in (0, 1, 2, 40, 251, 0, 600)]
    assert [sorted(order) for order in loaded.orders(odd).rows()] == [
        list(range(len(s))) for s in odd
    ]
    assert loaded.orders([]).size == 0


def test_shards_that_mix_their_weights_learn_as_well_as_one(examples, model, monkeypatch):
    monkeypatch.setattr(linear, "_SENTENCES_PER_MIX", 100)
    mixed = Reorderer.train(examples, trainer=scorer_trainer(mixed_shards=4))
    assert (mixed.scorer.weights != model.scorer.weights).any()
    assert mixed.record["dev"]["uncrossed"] > model.record["dev"]["uncrossed"] - 3


@pytest.mark.parametrize("scorer", ["linear", "paper", "lstm"])
def test_training_resumes_from_a_checkpoint_of_the_same_run_only(
    examples, scorer, tmp_path, monkeypatch, caplog
):
    def train(rows, state=None):
        training = scorer_trainer(scorer, passes=3)
        model = Reorderer.train(examples.take(np.arange(rows)), None, training, state)
        return np.concatenate([array.ravel() for array in model.scorer.dump()[1].values()])

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save = checkpoint.Checkpoint.save
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint, "INTERVAL", 0)
        patch.setattr(checkpoint.Checkpoint, "save", save_and_die)
        train(200, tmp_path / "state")
    caplog.set_level("INFO", "lopside")
    for rows in (201, 200):
        assert (train(rows, tmp_path / "state") == train(rows)).all()
        assert ("Resuming" in caplog.text) == (rows == 200)


def test_a_model_that_does_not_help_says_so(examples, caplog):
    monotone = parse_links(
        [" ".join(f"{k}-{k}" for k in range(n)) for n in examples.text.lengths], "l"
    )
    Reorderer.train(Examples(examples.text, monotone))
    assert "REORDERING DOES NOT HELP" in caplog.text


@pytest.mark.parametrize("scorer", ["linear", "lstm"])
def test_tags_decide_where_words_cannot(scorer, random):
    tags = random.choice(["keep", "swap"], 2000).tolist()
    links = parse_links(["0-1 1-0" if tag == "swap" else "0-0 1-1" for tag in tags], "links")
    trained = Reorderer.train(
        Examples(Text([["a", "b"]] * 2000, [[tag, "x"] for tag in tags]), links),
        trainer=scorer_trainer(scorer),
    )
    orders = trained.orders([["a", "b"]] * 2, [["keep", "x"], ["swap", "x"]])
    assert list(orders.rows()) == [[0, 1], [1, 0]]
    with pytest.raises(LopsideError, match="Give --tags"):
        trained.orders([["a", "b"]])


@pytest.mark.slow
def test_a_spacy_pipeline_supplies_the_tags(tmp_path):
    pipeline = pytest.importorskip("spacy").blank("de")
    pipeline.add_pipe("attribute_ruler").add([[{"SUFFIX": "ben"}]], {"TAG": "VERB"})
    pipeline.to_disk(tmp_path / "tagger")
    sentences = [["a", f"{k}{ending}"] for k in range(100) for ending in ("ben", "xen")]
    examples = Examples(Text(sentences), parse_links(["0-1 1-0", "0-0 1-1"] * 100, "links"))
    trained = Reorderer.train(examples, trainer=scorer_trainer(tagger=str(tmp_path / "tagger")))
    assert list(trained.orders([["a", "7ben"], ["a", "7xen"]]).rows()) == [[1, 0], [0, 1]]
    with pytest.raises(LopsideError, match="spacy download"):
        Reorderer.train(examples, trainer=scorer_trainer(tagger="absent"))


def test_a_checkpoint_is_not_resumed_with_other_dev_text(examples, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    caplog.set_level("INFO", "lopside")
    train, dev = examples.take(np.arange(100)), examples.take(np.arange(100, 110))
    other = dev._replace(text=Text([words[::-1] for words in dev.text.words]))
    for held_out, resumes in ((dev, False), (other, False), (other, True)):
        Reorderer.train(train, held_out, scorer_trainer(passes=2), tmp_path / "state")
        assert ("Resuming" in caplog.text) == resumes


def test_linear_knows_the_words_of_sentences_with_no_links(examples):
    words = [*examples.text.words[:200], *[["Yak"]] * 3]
    links = Ragged.join([examples.links.take(np.arange(200)), parse_links([""] * 3, "links")])
    model = Reorderer.train(Examples(Text(words), links))
    assert "yak" in model.scorer.dump()[0]["words"]


def test_lstm_learns_from_batches_that_hold_no_pair_and_is_applied_without_torch(tmp_path):
    words, lines = [["a"]] * 2000 + [["a", "b"]] * 2000, ["0-0"] * 2000 + ["0-1 1-0"] * 2000
    examples = Examples(Text(words), parse_links(lines, "links"))
    Reorderer.train(examples, trainer=scorer_trainer("lstm")).save(tmp_path / "model")
    program = (
        "import sys, lopside; print(lopside.Reorderer.load(sys.argv[1]).reorder(['a b']), "
        "'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"])
    assert printed.strip() == b"['b a'] False"
