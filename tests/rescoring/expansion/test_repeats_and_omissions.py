from pathlib import Path

import numpy as np
import pytest

from mtcore.formats.nbest import Hypothesis
from rescoring.expansion.list_guides import Guides
from rescoring.expansion.list_search import ListSearch
from rescoring.expansion.settings import Expansion
from rescoring.lists.added_features import COVERED, LENGTH, REPEATED
from rescoring.lists.list_batches import Batch
from rescoring.models.model_files import load_model
from tests.helpers import Drafter, expanded

MIXTURE = Path(__file__).parents[2] / "compatibility/format_2/models/seq2seq-mixture.lop"


def list_of(*texts):
    return [Hypothesis.of(0, text.split(), {}, 0) for text in texts]


def test_the_search_follows_a_draft_round_a_loop_only_if_the_list_does(word_models):
    once, twice = "he was head of the clan", "he was head of the clan , head of the clan"
    guides = Guides.among([Drafter(word_models("ngram"))], drafts=1)
    weights = guides.start_weights() | {"Ngram0": (0.0,), LENGTH: (-0.5,)}

    def best(other, weights):
        batch = Batch([list_of(once, other)], [["er"]], drafts=[[twice.split()]])
        return " ".join(ListSearch(batch, guides, beam=50).build(weights)[0][0])

    unlike = "a b c d e f g h i j k"
    assert best(unlike, weights | {REPEATED: (0.0,)}).count("head of the clan") == 2
    assert best(unlike, weights).count("head of the clan") == 1
    assert best(twice, weights) == twice


@pytest.mark.slow
def test_an_omission_loses_more_coverage_than_a_repeat_gains(word_models, corpus):
    sources, targets = (side[1500:] for side in corpus[:2])
    texts = [[words, words[:-3], words + words[-3:]] for words in targets]
    lists = [list_of(*map(" ".join, own)) for own in texts]
    search = ListSearch(Batch(lists, sources), Guides.among([word_models("seq2seq")]), beam=5)
    found = [[features[COVERED][0] for features in row] for row in search.features(texts)]
    whole, cut, padded = np.mean(found, axis=0)
    assert whole - cut > 2 * (padded - whole) >= 0


@pytest.mark.slow
def test_a_unit_links_as_its_words_do_whatever_shares_its_batch(word_models):
    model, source = word_models("seq2seq"), ["den", "alten", "Brief"]
    (words,), (importance,) = model.bag_links([["old", "letter"]], [source])
    links, importances = model.bag_links([["old letter"], ["the"] * 3], [source, source * 2])
    size = len(importance)
    assert links[0, 0, :size] == pytest.approx(1 - (1 - words).prod(axis=0), abs=1e-4)
    assert importances[0] == pytest.approx(np.pad(importance, (0, len(source))), abs=1e-4)


@pytest.mark.slow
def test_stored_weights_that_lack_these_features_give_them_none(word_models, corpus):
    models = [word_models("seq2seq")]
    sources, targets = (side[1500:1510] for side in corpus[:2])
    batch = Batch([list_of(" ".join(words)) for words in targets], sources)
    start = Guides.among(models).start_weights()
    stored = {name: values for name, values in start.items() if name not in (COVERED, REPEATED)}
    lacking, zeros, weighted = (
        expanded([batch], models, Expansion(bag="list"), weights=weights)
        for weights in (stored, stored | {COVERED: (0,), REPEATED: (0,)}, start)
    )
    assert lacking == zeros != weighted


@pytest.mark.slow
def test_a_stored_mixture_model_drafts_and_has_no_coverage():
    batch = Batch([list_of("the old letter")], [["der", "alte", "Brief"]])
    ((first, *built),) = expanded([batch], [load_model(MIXTURE)], Expansion(bag="list"))
    assert built and COVERED not in first.features
