"""A `luigi.cfg` for a corpus, with every other option explained and commented out."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from mtcore.errors import LopsideError, log
from mtcore.io.locations import SplitFiles
from mtcore.io.writing import write_lines
from pipeline.experiments.full.options import COMMON, GROUPS
from pipeline.experiments.full.task import FullExperiment

_COMMAND = "luigi --module pipeline FullExperiment"


def write_configuration(path: Path, values: dict[str, str]) -> None:
    if path.exists():
        raise LopsideError(f"{path} exists. Move it away, or name another file with -o.")
    for prefix in filter(None, (values["train"], values["dev"], values["test"])):
        SplitFiles.find(prefix, (values["source_lang"], values["target_lang"]))
    is_default = path.resolve() == Path("luigi.cfg").resolve()
    command = _COMMAND if is_default else f"LUIGI_CONFIG_PATH={shlex.quote(str(path))} {_COMMAND}"
    heading = [f"# In the folder where this was made, run: {command}", "", "[FullExperiment]"]
    write_lines(path, [*heading, *_option_lines(values)])
    log.info("Wrote %s. Now run: %s", path, command)


def _option_lines(values: dict[str, str]) -> Iterator[str]:
    """The common options, and then the others under their headings."""
    headings = dict.fromkeys(COMMON, "What most people need")
    for group in GROUPS:
        headings |= {name: group.heading for name in group.options if name not in headings}
    parameters = dict(FullExperiment.get_params())
    for heading, names in groupby(headings, headings.get):
        yield from ["", f"## {heading}"]
        for name in names:
            parameter = parameters[name]
            yield from ["", f"# {parameter.description[0].upper()}{parameter.description[1:]}."]
            if value := values.get(name):
                yield f"{name} = {_as_value(value)}"
            else:
                yield f"# {name} = {parameter._default}".rstrip()


def _as_value(text: str) -> str:
    """The text, written so that nothing of it is read as a variable or a comment."""
    text = text.replace("%", "%%")
    return f'"{text}"' if re.search(r"(^|\s)[#;]", text) else text
