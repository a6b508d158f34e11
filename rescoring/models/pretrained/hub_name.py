"""The name of a Hugging Face model, as in `hf:NAME?reverse&prompt=translate English to German:`."""

from pathlib import Path
from typing import NamedTuple

from mtcore.errors import LopsideError
from mtcore.io.model_file import ModelFile
from rescoring.models.model_table import PRETRAINED

HUB = "hf:"


def is_pretrained(name: str | Path) -> bool:
    return str(name).startswith(HUB) or Path(name, "config.json").is_file()


class HubName(NamedTuple):
    """A model's address, and the options of an encoder-decoder model: `?`, and `&` between."""

    address: str  # on the hub, or a folder
    options: str = ""

    @classmethod
    def parse(cls, name: str | Path) -> "HubName":
        text = str(name).removeprefix(HUB)
        parsed = cls(text) if Path(text).is_dir() else cls(*text.split("?", 1))
        if unknown := parsed._values.keys() - {"prompt", "reverse", "source_lang", "target_lang"}:
            remedy = "Choose from prompt=TEXT, reverse, source_lang=TAG and target_lang=TAG"
            raise LopsideError(f"{name} has an unknown option {min(unknown)!r}. {remedy}.")
        if len(parsed.languages) == 1:
            raise LopsideError(f"{name} has one language tag. Give source_lang and target_lang.")
        return parsed

    def as_file(self) -> ModelFile:
        """A model file that holds only this name. A folder's is made absolute."""
        folder = Path(self.address)
        address = str(folder.resolve()) if folder.is_dir() else self.address
        return ModelFile(PRETRAINED, {"address": address, "options": self.options}, {})

    @property
    def prompt(self) -> str:
        return self._values.get("prompt", "")

    @property
    def is_reversed(self) -> bool:
        """Whether it scores the source given the hypothesis."""
        return "reverse" in self._values

    @property
    def languages(self) -> list[str]:
        """The tags of the lists' source and of their hypotheses."""
        return [self._values[key] for key in ("source_lang", "target_lang") if key in self._values]

    @property
    def _values(self) -> dict[str, str]:
        return dict(item.partition("=")[::2] for item in self.options.split("&") if item)
