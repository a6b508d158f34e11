"""Short ways to do what several tests need."""

import contextlib
import io
import json
import logging
import re
import sys
import tarfile
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

from mtcore.errors import log
from mtcore.formats import bitext
from pipeline.experiments.full.findings import CorpusFigures, Findings
from reorder.scorers.scorer_table import SCORERS
from rescoring.expansion.expander import Expander
from rescoring.models.model_table import WORD_MODELS


def scorer_trainer(name="linear", **settings):
    return SCORERS.from_options({"scorer": name, **settings})


def word_trainer(kind, **settings):
    return WORD_MODELS.from_options({"kind": kind, **settings})


def read_bitext(*arguments, **options):
    """The lines of the source, and of the first target."""
    found = bitext.read_bitext(*arguments, **options)
    return found.source.lines, found.targets[0].lines


def read_translations(paths):
    return [column.lines for column in bitext.read_translations(paths)]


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


def commands_with_output(prefix=""):
    """The name of each command that has `-o`."""
    options, _, listed = run_command(f"{prefix} --help").partition("Commands:")
    found = [prefix.strip()] * bool(re.search(r"(?m)^  -o, ", options))
    for name in re.findall(r"(?m)^  ([a-z-]+) ", listed):
        found += commands_with_output(f"{prefix} {name}")
    return found


def unpack_experiment(folder, version=1):
    """A small corpus, and what a release stored for it: `work`, and from format 2 on, more."""
    (path,) = Path(__file__).parent.glob(f"compatibility/format_{version}/experiment.tar.*")
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return folder


def expanded(batches, models, expansion=None, weights=None):
    return list(Expander.of(models, expansion, weights).run(batches))


def flawed_lists(references, gap=1):
    """The lines of 3-best lists, in which each hypothesis has another pair of words swapped.

    With a `gap` of 3 the pairs are apart, so that most of a list is right at every place.
    """
    for sentence, words in enumerate(map(str.split, references)):
        for rank in range(3):
            at = gap * rank
            swapped = [*words[:at], *words[at : at + 2][::-1], *words[at + 2 :]]
            yield f"{sentence} ||| {' '.join(swapped)} ||| LM0= {-rank} ||| {-rank / 10}"


def run_here(task):
    """Run an experiment in this process, which is far quicker, and give its results."""
    try:
        for later in task.run():
            for stage in later.requires():
                stage.run()
    finally:
        task.leave()
        log.handlers.clear()
    return json.loads((task.workspace.folder / "results.json").read_text())


def planned_stages(task):
    """The stages of a `FullExperiment` that has yet to run, were its corpus an ordinary one."""
    task.check_options()
    goals = task._plan_for(Findings(CorpusFigures())).goals
    return list(dict.fromkeys(stage for goal in goals for stage in goal.ancestry))


class Drafter:
    """An n-gram model that also drafts, with a word that no list has."""

    texts = (["the", "new"], ["letter", "new"])

    def __init__(self, model):
        self.score, self.begin = model.score, model.begin
        self.traits = model.traits._replace(can_draft=True)

    def drafts(self, sources, count):
        return [list(self.texts[:count]) for _ in sources]
