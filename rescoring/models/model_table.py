"""Train or open a word-ordering model of any kind. Only the neural ones load torch."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from mtcore.errors import LopsideError, log, require_same_length
from mtcore.formats.arpa import KENLM_MAGIC
from mtcore.io.model_file import ModelFile, is_safetensors
from mtcore.io.reading import read_lines
from mtcore.text.tokens import MAX_TOKENS, Sentence, split_lines
from rescoring.models.kenlm import KenlmWordModel
from rescoring.models.ngram import NgramWordModel
from rescoring.settings import KINDS, LmTraining
from rescoring.wordmodel import Sources, WordModel
from third_party.kenlm_binary import KenLM
from third_party.moses_tokenizer import read_tokenized, splitter

HUB = "hf:"
MODEL_FEATURE = re.compile(rf"({'|'.join(map(str.capitalize, [*KINDS, 'pretrained']))})[0-9]+")
_HELD_OUT = 1000


class SavableModel(WordModel, Protocol):
    def save(self, path: str | Path) -> None: ...


def read_text(
    text: Path, source: Path | None, encoding: str = "utf-8", raw_language: str | None = None
) -> tuple[list[Sentence], Sources]:
    """Sentences, and any sources of theirs, which are taken as tokenised."""
    if source:
        return read_tokenized(text, source, (raw_language, None), encoding)
    return split_lines(read_lines(text, encoding), splitter(raw_language)), None


def train_model(
    training: LmTraining,
    sentences: Sequence[Sentence],
    sources: Sources = None,
    dev: tuple[Sequence[Sentence], Sources] | None = None,
    checkpoint: Path | None = None,
) -> SavableModel:
    """`sources` are for seq2seq. With no `dev` sentences and sources, a sample is held out.

    With a `checkpoint` file, training that was cut short goes on from there.
    """
    if training.kind == "ngram":
        return NgramWordModel.train(sentences, training)
    from rescoring.networks.trained_model import TrainedModel

    text = _usable(training, sentences, sources, fewest=2)
    if dev is None:
        rows = np.random.default_rng(0).permutation(len(text))
        held, kept = np.split(rows, [max(1, min(_HELD_OUT, len(rows) // 20))])
        text, checks = [text[row] for row in np.sort(kept)], [text[row] for row in held]
        log.info("Holding out %d sentences as a dev set", len(checks))
    else:
        checks = _usable(training, *dev, fewest=1)
    learnt, held_out = (
        ([one[0] for one in pairs], [one[1] for one in pairs] if len(pairs[0]) > 1 else None)
        for pairs in (text, checks)
    )
    return TrainedModel.train(learnt, held_out, training, checkpoint)


def load_model(name: str | Path) -> WordModel:
    """A file from `lopside lm train`, an ARPA or KenLM file, or `hf:` and a causal LM's name."""
    path = Path(name)
    if str(name).startswith(HUB) or (path / "config.json").is_file():
        from rescoring.models.pretrained import load_pretrained

        return load_pretrained(str(name).removeprefix(HUB))
    if not path.is_file():
        raise LopsideError(
            f"There is no model {name}. Give a file, or {HUB}NAME for one from Hugging Face."
        )
    with path.open("rb") as stream:
        if stream.read(len(KENLM_MAGIC)) == KENLM_MAGIC:
            return KenlmWordModel(KenLM(path))
    if not is_safetensors(path):
        return NgramWordModel.of_arpa(path)
    with ModelFile.opened(path, KINDS) as file:
        if file.kind == "ngram":
            return NgramWordModel.load(file)
        from rescoring.networks.trained_model import TrainedModel

        return TrainedModel.load(file)


def kind_of(name: str | Path) -> str:
    """The kind of model that `load_model` would open, found without loading torch."""
    if str(name).startswith(HUB):
        return "pretrained"
    return ModelFile.load(Path(name), KINDS).kind if is_safetensors(Path(name)) else "ngram"


def feature_names(kinds: Iterable[str], taken: Collection[str] = ()) -> list[str]:
    """Names in Moses' style, such as `Bag2seq0`: each kind is counted up past any `taken`."""
    counts, names = Counter[str](), list[str]()
    for kind in map(str.capitalize, kinds):
        while f"{kind}{counts[kind]}" in (*taken, *names):
            counts[kind] += 1
        names.append(f"{kind}{counts[kind]}")
    return names


def _usable(
    training: LmTraining, sentences: Sequence[Sentence], sources: Sources, fewest: int
) -> list[tuple[Sentence, ...]]:
    sides = [sentences]
    if training.kind == "seq2seq":
        if sources is None:
            raise LopsideError("seq2seq needs source text. Give --source, and any --dev-source.")
        require_same_length(("the text", len(sentences)), ("its source", len(sources)))
        sides.append(sources)
    rows = zip(*sides, strict=True)
    usable = [row for row in rows if all(0 < len(side) <= MAX_TOKENS for side in row)]
    if len(usable) < fewest:
        raise LopsideError(f"Only {len(usable)} sentences are fit to learn from. Give more text.")
    if dropped := len(sentences) - len(usable):
        log.warning(
            "Leaving out %d sentences that are empty or over %d tokens", dropped, MAX_TOKENS
        )
    return usable
