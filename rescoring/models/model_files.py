"""Open whatever `-m` names as a word model. Only the neural ones load torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from mtcore.engine.ngram.binary_model import AUTOMATON
from mtcore.errors import LopsideError
from mtcore.io.binary_copy import binary_form
from mtcore.io.model_file import ModelFile, is_safetensors
from mtcore.io.reading import regular_file
from rescoring.models.kenlm import KENLM, KenlmWordModel
from rescoring.models.model_table import PRETRAINED, WORD_MODELS
from rescoring.models.ngram import DecoderNgrams, NgramTrainer, NgramWordModel
from rescoring.models.pretrained.hub_name import HUB, HubName, is_pretrained
from rescoring.models.trainer_protocol import SavableModel, WordModelTrainer
from rescoring.wordmodel import WordModel
from third_party.kenlm_binary import KenLM, is_kenlm

_KINDS = (*WORD_MODELS.names, AUTOMATON)
_LINK = "link"


def load_model(name: str | Path) -> WordModel:
    """The model in a file from `lopside lm train`, an ARPA or KenLM file, or at `hf:NAME`."""
    path = Path(name)
    if is_pretrained(name):
        return _load_pretrained(HubName.parse(name))
    if not regular_file(path).is_file():
        problem = f"There is no model {name}"
        raise LopsideError(f"{problem}. Give a file, or {HUB}NAME for one from Hugging Face.")
    if is_kenlm(path):
        return KenlmWordModel(KenLM(path))
    if not is_safetensors(path):
        copy = binary_form([path], AUTOMATON)
        return DecoderNgrams.load(copy) if copy else NgramWordModel.of_arpa(path)
    with ModelFile.opened(path, _KINDS) as file:
        return _model_in(file)


def trainer_in(path: Path) -> WordModelTrainer:
    """The settings of the model in a file, found without loading torch."""
    if not is_safetensors(path):
        return NgramTrainer()
    with ModelFile.opened(path, _KINDS) as file:
        return NgramTrainer() if file.kind == AUTOMATON else _trainer_of(file)


def files_of(models: Sequence[WordModel]) -> list[ModelFile]:
    """The models as files, for another file to hold."""
    if foreign := [model for model in models if not hasattr(model, "as_file")]:
        problem = f"Lopside cannot save your own model {type(foreign[0]).__name__}"
        raise LopsideError(f"{problem}. Use the rescorer without saving it, or leave that out.")
    return [cast(SavableModel, model).as_file() for model in models]


def link_to(name: str) -> ModelFile:
    """A part that stands for a model in the same folder, so that the model is stored once."""
    return ModelFile(_LINK, {"name": name}, {})


def models_in(file: ModelFile, folder: Path) -> list[WordModel]:
    """The models that a file in this folder holds as its parts."""
    return [
        load_model(folder / Path(part.header["name"]).name)
        if part.kind == _LINK
        else _model_in(part)
        for part in file.parts
    ]


def _model_in(file: ModelFile) -> WordModel:
    if file.kind == PRETRAINED:
        return _load_pretrained(HubName(**file.header))
    if file.kind == AUTOMATON:
        return DecoderNgrams.load(file)
    if file.kind == KENLM:
        return KenlmWordModel.load(file)
    return _trainer_of(file).load(file)


def _trainer_of(file: ModelFile) -> WordModelTrainer:
    return WORD_MODELS[file.kind].from_saved(file.header["training"])


def _load_pretrained(name: HubName) -> WordModel:
    from rescoring.models.pretrained.causal import load_pretrained

    return load_pretrained(name)
