"""Open whatever `-m` names as a word model. Only the neural ones load torch."""

from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.formats.arpa import KENLM_MAGIC
from mtcore.io.model_file import ModelFile, is_safetensors
from mtcore.io.reading import read_lines, regular_file
from mtcore.text.tokens import split_lines
from rescoring.models.hub_name import HUB, HubName, is_pretrained
from rescoring.models.kenlm import KenlmWordModel
from rescoring.models.model_table import WORD_MODELS
from rescoring.models.ngram import NGRAM, NgramWordModel
from rescoring.models.trainer_protocol import TrainingText
from rescoring.wordmodel import WordModel
from third_party.kenlm_binary import KenLM
from third_party.moses_tokenizer import read_tokenized, splitter


def read_text(
    text: Path, source: Path | None, encoding: str = "utf-8", raw_language: str | None = None
) -> TrainingText:
    """Sentences, and any sources of theirs, which are taken as tokenised."""
    if source:
        return TrainingText(*read_tokenized(text, source, (raw_language, None), encoding))
    return TrainingText(split_lines(read_lines(text, encoding), splitter(raw_language)))


def load_model(name: str | Path) -> WordModel:
    """A file from `lopside lm train`, an ARPA or KenLM file, or `hf:` and a model's name."""
    path = Path(name)
    if is_pretrained(name):
        from rescoring.models.pretrained import load_pretrained

        return load_pretrained(HubName.parse(name))
    if not regular_file(path).is_file():
        problem = f"There is no model {name}"
        raise LopsideError(f"{problem}. Give a file, or {HUB}NAME for one from Hugging Face.")
    with path.open("rb") as stream:
        if stream.read(len(KENLM_MAGIC)) == KENLM_MAGIC:
            return KenlmWordModel(KenLM(path))
    if not is_safetensors(path):
        return NgramWordModel.of_arpa(path)
    with ModelFile.opened(path, WORD_MODELS.names) as file:
        return WORD_MODELS[file.kind].from_saved(file.header["training"]).load(file)


def kind_of(path: Path) -> str:
    """The kind of model in a file, found without loading torch."""
    return ModelFile.load(path, WORD_MODELS.names).kind if is_safetensors(path) else NGRAM
