import pytest
import torch
from torch import nn

from mtcore.engine.ngram.automaton import END, UNKNOWN
from mtcore.training.tensors import device, padded
from rescoring.models.alphabet import MOST_PIECES, Symbols
from rescoring.models.seq2seq.spelling import Spelling
from rescoring.models.seq2seq.spelt_vectors import SpeltVectors, spelt_in_training
from rescoring.models.trainer_protocol import TrainingText
from tests.helpers import word_trainer

SYMBOLS = Symbols.learn([["haus", "hauses", "rathaus", "東京", "京都", "zu"]], pieces=0)


def test_the_ids_that_stored_models_rely_on():
    alphabet = Spelling(SYMBOLS).alphabet
    words = ["haus", "Hauses", "landhaus", "京", "zu", "</s>"]
    expected = [[3, 9, 10, 11], [4, 9, 10], [UNKNOWN, 10, 11], [UNKNOWN, 12], [8], [UNKNOWN]]
    assert list(alphabet.units(words).rows()) == expected


def test_a_long_word_keeps_both_its_ends():
    word = "donaudampfschifffahrtsgesellschaftskapitän"
    spelling = Spelling(Symbols.learn([[word, f"{word}e"]], pieces=0))
    ids = spelling.ngram_ids(word)
    assert len(ids) < MOST_PIECES
    assert ids[0] == spelling.words
    assert ids[-1] >= spelling.size - 3


def test_a_word_s_vector_is_its_own_plus_those_of_its_n_grams(random):
    spelling, pool = Spelling(SYMBOLS), ["haus", "landhaus", "東京都", "zu", "?"]
    vectors = SpeltVectors(spelling, width=4).to(device())
    sentences = [random.choice(pool, size).tolist() for size in (5, 0, 9, 1)]
    expected = []
    for sentence in sentences:
        for own, *shared in [*spelling.alphabet.units(sentence).rows(), [END]]:
            rest = vectors.weight[shared].sum(dim=0) / max(len(shared), 1) ** 0.5
            expected.append(vectors.weight[own] + 0.7 * rest)
    found = vectors(padded(spelling.alphabet.sentences(sentences), -1))
    assert torch.allclose(found, torch.stack(expected), atol=1e-6)


def test_the_vectors_that_training_ends_with_become_a_plain_table():
    network, tokens = nn.Module(), torch.tensor([[5, 3, 3], [END, 7, 4]], device=device())
    network.embedding = nn.Embedding(len(SYMBOLS.vocabulary), 4, device=device())
    with spelt_in_training(network, SYMBOLS):
        trained = network.embedding(tokens)
    assert list(network.state_dict()) == ["embedding.weight"]
    assert network.embedding(tokens).equal(trained)


@pytest.mark.slow
def test_seq2seq_translates_an_inflection_that_it_never_met(random):
    stems = {"katz": "cat", "hund": "dog", "pferd": "horse", "vogel": "bird"}
    rows = [random.choice(list(stems), 2).tolist() for _ in range(600)]
    sources = [[stem + random.choice(["e", "en", "es"]) for stem in row] for row in rows]
    text = TrainingText([[stems[stem] for stem in row] for row in rows], sources)
    model = word_trainer("seq2seq", width=32, noise=16, passes=10, rate=0.02).train(text)
    unseen = [["katzchen", "pferdlein"], ["vogelchen", "hundlein"]]
    assert model.drafts(unseen, 1) == [[["cat", "horse"]], [["bird", "dog"]]]
