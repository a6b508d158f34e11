"""New orders of each list's best hypotheses: bag-constrained reordering (Hasler et al. 2017)."""

from collections.abc import Iterator, Sequence

from mtcore.formats.nbest import Hypothesis, NbestList
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.expansion.settings import Expansion
from rescoring.lists.added_features import MOVED
from rescoring.lists.list_batches import Batch
from rescoring.models.model_table import trainer_of
from rescoring.search.bag_search import SearchSettings, evenly, order_bags
from rescoring.wordmodel import WordModel


def with_new_orders(
    batch: Batch, models: Sequence[WordModel], expansion: Expansion
) -> list[NbestList]:
    """The lists with new orders, which keep their parents' features but for the decoder's LM."""
    models = _guides_among(models)
    if not models:
        return batch.lists
    expanded = [[e.with_features({MOVED: [0, 0, 0]}) for e in entries] for entries in batch.lists]
    children = list(_new_orders(batch, models, expansion))
    ngrams = [model for model in models if trainer_of(model.traits.kind).is_decoder_lm]
    scorer = (ngrams or models)[0]
    sources = batch.sources_of(k for k, *_ in children)
    before = scorer.score([parent.tokens for _, parent, _, _ in children], sources)
    gains = scorer.score([text for _, _, text, _ in children], sources) - before
    for (k, parent, text, distance), gain in zip(children, gains, strict=True):
        old = parent.features.get(expansion.lm_feature, []) if ngrams else []
        child = parent.with_tokens(text, {expansion.lm_feature: [old[0] + gain]} if old else {})
        expanded[k].append(child.with_features({MOVED: [1, distance, gain]}))
    return expanded


def _guides_among(models: Sequence[WordModel]) -> list[WordModel]:
    """The n-gram and bag2seq models or, if there is none, all that can guide a search."""
    suited = [model for model in models if trainer_of(model.traits.kind).guides_expansion]
    return suited or [model for model in models if model.traits.goes_left_to_right]


def _new_orders(
    batch: Batch, models: Sequence[WordModel], expansion: Expansion
) -> Iterator[tuple[int, Hypothesis, Sentence, int]]:
    """(list, parent, text, how far its units moved in all) for each text that its list lacks."""
    parents = [
        (k, entry)
        for k, entries in enumerate(batch.lists)
        for entry in entries[: expansion.top]
        if 1 < len(entry.tokens) <= MAX_TOKENS
    ]
    bags = [whole_words(e.tokens, e.phrase_starts if expansion.phrases else ()) for _, e in parents]
    search = SearchSettings(expansion.beam, max_shift=expansion.max_shift or None)
    sources = batch.sources_of(k for k, _ in parents)
    found = order_bags(bags, evenly(models), search, sources, count=expansion.beam)
    seen = [{tuple(entry.tokens) for entry in entries} for entries in batch.lists]
    for (k, parent), bag, orderings in zip(parents, bags, found, strict=True):
        for _, slots in orderings:
            text = [word for slot in slots for word in bag[slot].split(" ")]
            if tuple(text) not in seen[k]:
                seen[k].add(tuple(text))
                yield k, parent, text, sum(abs(slot - place) for place, slot in enumerate(slots))
