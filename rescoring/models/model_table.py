"""Every word model that Lopside trains, by its kind. An ablation adds them in this order."""

import re
from collections.abc import Collection, Iterable
from itertools import count

from mtcore.variants import Variants
from rescoring.models.trainer_protocol import WordModelTrainer

_PATHS = {
    "ngram": "rescoring.models.ngram:NgramTrainer",
    "bag2seq": "rescoring.models.bag2seq.trainer:Bag2seqTrainer",
    "rnnlm": "rescoring.models.rnnlm.trainer:RnnlmTrainer",
    "nplm": "rescoring.models.nplm.trainer:NplmTrainer",
    "seq2seq": "rescoring.models.seq2seq.trainer:Seq2seqTrainer",
    "reverse": "rescoring.models.seq2seq.reverse:ReverseTrainer",
    "r2l": "rescoring.models.seq2seq.r2l:RightToLeftTrainer",
}
WORD_MODELS = Variants[WordModelTrainer]("kind", "kind of word model", _PATHS)

PRETRAINED = "pretrained"
"""The kind of a Hugging Face model."""

MODEL_FEATURE = re.compile(rf"({'|'.join(map(str.capitalize, [*_PATHS, PRETRAINED]))})[0-9]+")


def trainer_of(kind: str) -> type[WordModelTrainer]:
    """Its class variables describe the kind. A kind that Lopside does not train gets the base."""
    return WORD_MODELS[kind] if kind in WORD_MODELS.names else WordModelTrainer


def label_of(trainer: WordModelTrainer) -> str:
    """What the log and the report call a model."""
    return f"{'published ' * trainer.is_published}{WORD_MODELS.name_of(trainer)}"


def feature_names(kinds: Iterable[str], taken: Collection[str] = ()) -> list[str]:
    """Names in Moses' style, such as `Bag2seq0`: each kind is counted up past any `taken`."""
    names: list[str] = []
    for kind in map(str.capitalize, kinds):
        numbered = (f"{kind}{number}" for number in count())
        names.append(next(name for name in numbered if name not in (*taken, *names)))
    return names
