"""Settings of word-ordering models and their search, in a module that does not load torch."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError

KINDS = ("ngram", "nplm", "rnnlm", "bag2seq", "seq2seq")
HEURISTICS = ("none", "unigram", "upper-bound")
SOFTMAXES = ("bag", "mixture", "nce", "full")
MAX_BEAM = 4096
_OWN_SOFTMAX = {"bag2seq": "bag", "seq2seq": "mixture"}
"""What stands for our own design of a model that the paper has too."""


@dataclass(frozen=True)
class LmTraining:
    """How to train a word-ordering model. `LmTraining.of` gives each kind's defaults."""

    kind: str
    order: int = 5
    """Of `ngram` and `nplm`."""
    width: int = 256
    embedding: int = 256
    layers: int = 1
    dropout: float = 0.2
    softmax: str = "nce"
    """`full` is over the vocabulary. `nce` learns by noise-contrastive estimation to need none.
    `bag`, for bag2seq, is over the words that are left. `mixture`, for seq2seq, is `nce` with a
    component for each source word."""
    noise: int = 256
    tied: bool = True
    """Whether input and output share their word vectors."""
    vocabulary: int = 20_000
    pieces: int = 0
    """The number of SentencePiece pieces, or 0 for whole words."""
    passes: int | None = None
    """At most so many. By default, fewer on a larger corpus."""
    rate: float = 4e-3
    seed: int = 1
    lookahead: int = 0
    """With the `bag` softmax, rounds of matching the words that are left to their predecessors."""
    decay: float = 0.1
    """AdamW's weight decay. With many passes, less of it keeps what is known of rare words."""

    @classmethod
    def of(cls, kind: str, preset: str = "default", **changes: Any) -> "LmTraining":
        """A preset, with those changes that are not None."""
        if kind not in KINDS or preset not in PRESETS:
            raise LopsideError(
                f"There is no {preset} {kind} model. Choose a kind from {', '.join(KINDS)}, "
                f"and a preset from {', '.join(PRESETS)}."
            )
        given = {name: value for name, value in changes.items() if value is not None}
        if "width" in given and kind != "nplm":
            given.setdefault("embedding", given["width"])
        return replace(cls(kind, **PRESETS[preset].get(kind, {})), **given)

    def __post_init__(self) -> None:
        if self.softmax not in ("nce", "full", _OWN_SOFTMAX.get(self.kind)):
            raise LopsideError(f"{self.kind} has no {self.softmax} softmax. Choose nce or full.")
        if self.softmax in _OWN_SOFTMAX.values() and self.width % 4:
            raise LopsideError(f"The width is {self.width}. Give a multiple of 4.")

    @property
    def label(self) -> str:
        is_published = self.softmax != _OWN_SOFTMAX.get(self.kind, self.softmax)
        return f"published {self.kind}" if is_published else self.kind

    def check_output(self, path: Path) -> None:
        if ".arpa" in path.suffixes and (self.kind != "ngram" or self.pieces):
            raise LopsideError(f"ARPA holds only n-grams of whole words. Do not name it {path}.")


def _paper(**sizes: Any) -> dict[str, Any]:
    return {"softmax": "full", "tied": False, "vocabulary": 50_000, "rate": 1.5e-3} | sizes


_WMT = {
    "nplm": _paper(
        width=750, embedding=150, softmax="nce", noise=100, vocabulary=100_000, passes=10
    ),
    "rnnlm": _paper(width=1500, embedding=1500, layers=2, dropout=0.65, passes=20),
    "bag2seq": _paper(width=1000, embedding=620, dropout=0.3, passes=20),
    "seq2seq": _paper(width=1000, embedding=620, dropout=0.3, passes=20),
}
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "default": {
        "nplm": {"embedding": 128},
        "bag2seq": {"softmax": "bag", "width": 160, "embedding": 160, "lookahead": 2},
        "seq2seq": {"softmax": "mixture", "width": 192, "embedding": 192},
    },
    "paper-wmt": _WMT,
    "paper-ptb": _WMT
    | {
        "rnnlm": _paper(
            width=650, embedding=650, layers=2, dropout=0.5, vocabulary=16_161, passes=20
        ),
        "bag2seq": _paper(width=500, embedding=300, dropout=0.3, vocabulary=16_161, passes=20),
    },
}


@dataclass(frozen=True)
class Search:
    beam: int = 64
    heuristic: str | None = None
    """With None, `unigram` for the share of the mix that reads neither the bag nor a source."""
    heuristic_weight: float = 1.0
    recombine: bool = True
    max_shift: int | None = None
    """No unit ends further than this from its place in the bag as given."""

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= MAX_BEAM:
            raise LopsideError(f"The beam is {self.beam}. Give one from 1 to {MAX_BEAM}.")
        if self.heuristic not in (None, *HEURISTICS):
            raise LopsideError(
                f"Unknown heuristic {self.heuristic!r}. Choose from {', '.join(HEURISTICS)}."
            )


@dataclass(frozen=True)
class Expansion:
    """How to re-permute the best hypotheses of each list."""

    top: int = 3
    beam: int = 5
    max_shift: int | None = 6
    """No word or phrase moves further than this many places."""
    phrases: bool = False
    """Move the decoder's phrases as units, where the list has its segmentation."""
    lm_feature: str = "LM0"
    """The decoder's feature that follows the n-gram model's score of a new order."""


@dataclass(frozen=True)
class Reranking:
    """How to tune the weights of n-best features."""

    metric: str = "bleu"
    optimiser: str = "mira"
    """MERT seldom leaves a start that it has itself tuned on the same sentences."""
    samples: int = 24
    """Bootstrap samples of dev to average over. With 0, one plain run on all of it."""
    restarts: int = 20
    """Random starting points of that plain run of MERT."""
    features: tuple[str, ...] = ()
    """Tune only these. The others count through the decoder's total."""
    seed: int = 1

    def __post_init__(self) -> None:
        if self.metric not in ("bleu", "chrf", "ter") or self.optimiser not in ("mert", "mira"):
            raise LopsideError("Tune for bleu, chrf or ter, with mert or mira.")
