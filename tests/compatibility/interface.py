"""Describe what Lopside offers to programs, using nothing but its public names.

Run on a release, this writes the record that the tests hold all later code to:

    python -m tests.compatibility.interface > tests/compatibility/format_N/interface.json
"""

import contextlib
import inspect
import io
import json
import logging
import re
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

import lopside
import pipeline
from rescoring.wordmodel import Prefixes, Traits

EXPERIMENT = Path(__file__).with_name("format_1") / "experiment.tar.gz"
"""A small corpus, its n-best lists, a `luigi.cfg`, and the `work` that format version 1 wrote."""

TASKS = ("FullExperiment", "RescoreNbest", "WordOrderingExperiment", "ReorderCorpus")
JSON_COMMANDS = (
    "compare test.en test.en test.de,test.de --json",
    "evaluate test.links --json",
    "solve matrix --json",
    "doctor --json",
    "apply linear.lop -i test.de --format json --nbest 2",
)


def run_command(line):
    """What `lopside` prints. It runs in this process, which is far quicker."""
    (script,) = entry_points(group="console_scripts", name="lopside")
    with (
        io.TextIOWrapper(io.BytesIO(), write_through=True) as output,
        mock.patch.object(sys, "argv", ["lopside", *line.split()]),
        mock.patch.object(logging.getLogger("lopside"), "handlers", []),
        contextlib.redirect_stdout(output),
    ):
        with contextlib.suppress(SystemExit):
            script.load()()
        return output.buffer.getvalue().decode()


def commands(prefix=""):
    """For each command, its arguments in order, and the choices of each flag."""
    text = run_command(f"{prefix} --help")
    options, _, listed = text.partition("Options:")[2].partition("Commands:")
    flags = {}
    for line in re.findall(r"(?m)^  (-.*?)(?:  |$)", options):
        choices = re.search(r"[\[<]([\w|-]+\|[\w-]+)[\]>]", line)
        for flag in re.findall(r"(?:^| )(--?[a-z][\w-]*)", line):
            flags[flag] = sorted(choices[1].split("|")) if choices else []
    usage = " ".join(text.partition("\n\n")[0].partition("[OPTIONS]")[2].split())
    found = {prefix.strip(): {"arguments": len(usage.split()), "flags": flags}}
    for name in re.findall(r"(?m)^  ([a-z]+) ", listed):
        found |= commands(f"{prefix} {name}")
    return found


def task_options():
    """For each task, the type of each option, in the order of its positional arguments."""
    return {
        task: {name: kind_of(option) for name, option in getattr(pipeline, task).get_params()}
        for task in TASKS
    }


def kind_of(option):
    return next(
        (kind.__name__ for kind in (bool, int) if isinstance(option._default, kind)), "text"
    )


def signatures():
    """For each public function and method, how each argument is passed and if it is required."""
    functions = {name: getattr(lopside, name) for name in lopside.__all__} | {"Traits": Traits}
    methods = {
        lopside.Reorderer: ("load", "save", "reorder", "orders"),
        lopside.WordModel: ("score", "unigrams", "begin"),
        Prefixes: ("next_scores", "extend", "end_scores"),
    }
    for owner, names in methods.items():
        functions |= {f"{owner.__name__}.{name}": getattr(owner, name) for name in names}
    classes = ("LopsideError", "Reorderer", "WordModel")  # which programs do not construct
    return {
        name: {} if name in classes else arguments_of(function)
        for name, function in functions.items()
    }


def arguments_of(function):
    return {
        name: [argument.kind.name, argument.default is argument.empty]
        for name, argument in inspect.signature(function).parameters.items()
    }


def keys_of(value, path=""):
    """The path of each key in some JSON, but for the keys that are names of the user's files."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, f"{path}[]")}
    if isinstance(value, dict) and path != "/inputs":
        return {path}.union(*(keys_of(item, f"{path}/{key}") for key, item in value.items()))
    return {path}


def unpack_experiment(folder):
    with tarfile.open(EXPERIMENT) as archive:
        archive.extractall(folder, filter="data")
    (folder / "linear.lop").symlink_to(EXPERIMENT.parent / "models/linear.lop")
    return folder


def printed_keys(line, folder):
    with contextlib.chdir(folder):
        printed = run_command(line)
    return sorted(keys_of(json.JSONDecoder().raw_decode(printed)[0]))


def run_task(task, folder, work_dir):
    """The keys of `results.json`, after a run with the folder's `luigi.cfg`."""
    command = [sys.executable, "-m", "luigi", "--module", "pipeline", task, "--work-dir", work_dir]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return sorted(keys_of(json.loads((folder / work_dir / "results.json").read_bytes())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = unpack_experiment(Path(name))
        record = {
            "commands": commands(),
            "tasks": task_options(),
            "signatures": signatures(),
            "printed": {line: printed_keys(line, scratch) for line in JSON_COMMANDS},
            "results": {task: run_task(task, scratch, task) for task in TASKS[:3]},
        }
    print(json.dumps(record, indent=1))
