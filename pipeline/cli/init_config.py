"""A `luigi.cfg` for a corpus, with every other option explained and commented out."""

import re
import shlex
from pathlib import Path

from mtcore.errors import LopsideError, log
from mtcore.io.locations import SplitFiles
from mtcore.io.writing import write_lines
from pipeline.experiments.full_experiment import FullExperiment

_COMMAND = "luigi --module pipeline FullExperiment"


def write_configuration(path: Path, values: dict[str, str]) -> None:
    if path.exists():
        raise LopsideError(f"{path} exists. Move it away, or name another file with -o.")
    for prefix in filter(None, (values["train"], values["dev"], values["test"])):
        SplitFiles.find(prefix, (values["source_lang"], values["target_lang"]))
    chosen, others = list[str](), list[str]()
    for name, parameter in FullExperiment.get_params():
        comment = f"# {parameter.description[0].upper()}{parameter.description[1:]}."
        if value := values.get(name):
            chosen += ["", comment, f"{name} = {_as_value(value)}"]
        else:
            others += ["", comment, f"# {name} = {parameter._default}".rstrip()]
    is_default = path.resolve() == Path("luigi.cfg").resolve()
    command = _COMMAND if is_default else f"LUIGI_CONFIG_PATH={shlex.quote(str(path))} {_COMMAND}"
    heading = [f"# In the folder where this was made, run: {command}", "", "[FullExperiment]"]
    write_lines(path, [*heading, *chosen, *others])
    log.info("Wrote %s. Now run: %s", path, command)


def _as_value(text: str) -> str:
    """The text, written so that nothing of it is read as a variable or a comment."""
    text = text.replace("%", "%%")
    return f'"{text}"' if re.search(r"(^|\s)[#;]", text) else text
