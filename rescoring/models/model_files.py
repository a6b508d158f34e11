"""Open whatever `-m` names as a word model. Only the neural ones load torch."""

import shutil
from dataclasses import replace
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.io.model_file import ModelFile, is_safetensors
from mtcore.io.reading import regular_file
from rescoring.models.hub_name import HUB, HubName, is_pretrained
from rescoring.models.kenlm import KenlmWordModel
from rescoring.models.model_table import WORD_MODELS
from rescoring.models.ngram import NGRAM, NgramTrainer, NgramWordModel
from rescoring.wordmodel import WordModel
from third_party.kenlm_binary import KenLM, is_kenlm
from third_party.preparation import NO_PREPARATIONS


def load_model(name: str | Path) -> WordModel:
    """A file from `lopside lm train`, an ARPA or KenLM file, or `hf:` and a model's name."""
    path = Path(name)
    if is_pretrained(name):
        from rescoring.models.pretrained import load_pretrained

        return load_pretrained(HubName.parse(name))
    if not regular_file(path).is_file():
        problem = f"There is no model {name}"
        raise LopsideError(f"{problem}. Give a file, or {HUB}NAME for one from Hugging Face.")
    if is_kenlm(path):
        return KenlmWordModel(KenLM(path))
    if not is_safetensors(path):
        return NgramWordModel.of_arpa(path)
    with ModelFile.opened(path, WORD_MODELS.names) as file:
        return WORD_MODELS[file.kind].from_saved(file.header["training"]).load(file)


def copy_model(path: Path, copy: Path) -> None:
    """An ARPA file's copy is a model file, which has the same scores and needs no parsing."""
    if is_safetensors(path):
        shutil.copyfile(path, copy)
    else:
        model = NgramWordModel.of_arpa(path)
        trainer = NgramTrainer(order=len(model.orders))
        replace(model, trainer=trainer, preparations=NO_PREPARATIONS).save(copy)


def kind_of(path: Path) -> str:
    """The kind of model in a file, found without loading torch."""
    return ModelFile.load(path, WORD_MODELS.names).kind if is_safetensors(path) else NGRAM
