from itertools import chain

import pytest
import sacrebleu

from mtcore.engine.ngram.automaton import END
from rescoring.search.translation import translate

pytestmark = pytest.mark.slow


@pytest.fixture
def model(word_models):
    return word_models("seq2seq")


def plain_greedy(model, source):
    """Through the search's protocol, with the whole vocabulary as the bag."""
    words = ["some-unknown-word", *model.symbols["target"].vocabulary.words[END + 1 :]]
    prefixes, slots = model.begin([words], [source]), []
    while (scores := prefixes.next_scores()).max() > prefixes.end_scores().item():
        slots.append(scores.argmax(axis=-1))
        prefixes, _ = prefixes.extend(0 * slots[-1], slots[-1])
    return [words[slot.item()] for slot in slots if slot]


def test_the_first_draft_is_greedy_and_the_others_vary(model, corpus):
    sources = corpus[0][1500:1520]
    drafts = model.drafts(sources, 8)
    assert [texts[0] for texts in drafts] == [plain_greedy(model, words) for words in sources]
    assert all(len(texts) == 8 for texts in drafts)
    assert len(set(map(tuple, chain(*drafts)))) > 2 * len(sources)


def test_drafts_do_not_depend_on_their_batch(model, corpus, monkeypatch):
    monkeypatch.setattr("rescoring.models.seq2seq.drafting._SHORTLIST", 30)
    sources = [*corpus[0][1500:1510], []]
    assert model.drafts(sources, 4) == [model.drafts([words], 4)[0] for words in sources]
    assert model.drafts([], 4) == []


def test_seq2seq_translates_alone(model, corpus):
    sources = [*corpus[0][1500:], []]
    lists = translate(model, sources, ratio=1.0)
    assert lists.pop() == []
    best = [max(entries, key=lambda entry: entry.total) for entries in lists]
    scores = model.score([entry.tokens for entry in best], sources)
    assert [entry.total for entry in best] == pytest.approx(scores, abs=2e-3)
    greedy = model.score([texts[0] for texts in model.drafts(sources[:-1], 1)], sources)
    assert (scores > greedy - 1e-3).mean() > 0.9
    output, references = [entry.text for entry in best], list(map(" ".join, corpus[1][1500:]))
    right, wrong = (
        sacrebleu.corpus_chrf(output, [r]).score for r in (references, references[::-1])
    )
    assert right > wrong + 5
