"""A `luigi.cfg` for a corpus, with every other option explained and commented out."""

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
            chosen += ["", comment, f"{name} = {value.replace('%', '%%')}"]
        else:
            others += ["", comment, f"# {name} = {parameter._default}".rstrip()]
    heading = [f"# In this folder, run: {_COMMAND}", "", "[FullExperiment]"]
    write_lines(path, [*heading, *chosen, *others])
    log.info("Wrote %s. Now run: %s", path, _COMMAND)
