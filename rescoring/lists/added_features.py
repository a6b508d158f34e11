"""The names of the features that Lopside adds to n-best lists, beside those of the word models."""

from rescoring.models.model_table import MODEL_FEATURE

TOTAL = "Total0"
LENGTH = "Length0"
"""Features that every hypothesis has. The total includes the penalty that Moses does not print."""

MOVED = "Moved0"
"""Whether a hypothesis is a re-permutation, how far its words moved, and the score they gained."""

BUILT = "Built0"
"""Whether a hypothesis was built from the list's bag, and its score by that search's weights."""

POSTERIOR = "Posterior0"
"""For each pooled decoder, and n from 1 to 4, the sum of the posteriors of its n-grams."""

UNLISTED = "Unlisted0"
"""For n from 2 to 4, how many of its n-grams are in none of the decoder's hypotheses."""

REPEATED = "Repeated0"
"""How many of its 3-grams are repeats that none of the decoder's hypotheses makes."""

COVERED = "Covered0"
"""How much of the source it translates, by a seq2seq model's soft links."""

DRAFTED = "Drafted0"
"""For n from 1 to 4, the sum of its n-grams' posteriors among a seq2seq model's drafts."""

CHOSEN = "Chosen0"
"""Its score by a bag2seq model that chooses among the words that its list makes likely."""

AGREEMENT = "Agreement0"
"""How much the reorderer's matrix says for its order of the source, and how much against."""

MBR = {"bleu": "MbrBleu0", "chrf": "MbrChrf0"}
"""Its expected gain by that metric, and its relative length. Tuning and reranking compute these."""

OF_LIST_BAG = (BUILT, UNLISTED, REPEATED, COVERED, DRAFTED, CHOSEN)
"""Those that say most about the list bag's new hypotheses, and are tuned only with them."""

_ADDED = (LENGTH, MOVED, POSTERIOR, AGREEMENT, *OF_LIST_BAG, *MBR.values())


def is_added(name: str) -> bool:
    """Whether the feature comes from Lopside, and so is true of a hypothesis that it built."""
    return name in _ADDED or bool(MODEL_FEATURE.fullmatch(name))
