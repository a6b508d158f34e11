"""Check a task's section of `luigi.cfg`, in which Luigi itself lets a misspelling pass."""

import difflib

import luigi

from mtcore.errors import LopsideError

_SECTIONS = ("FullExperiment", "RescoreNbest", "WordOrderingExperiment", "ReorderCorpus")


def check_config(task: luigi.Task) -> None:
    config, section = luigi.configuration.get_config(), task.get_task_family()
    for given in config.sections():
        is_known = given in _SECTIONS or given in luigi.task_register.Register.task_names()
        if not is_known and difflib.get_close_matches(given.lower(), [section.lower()], cutoff=0.9):
            raise LopsideError(f"luigi.cfg has a section [{given}]. Did you mean [{section}]?")
    names = task.get_param_names(include_significant=True)
    for option in config.options(section) if config.has_section(section) else ():
        if option.replace("-", "_") not in names and option not in config.defaults():
            nearest = difflib.get_close_matches(option, names, 1, cutoff=0)[0]
            raise LopsideError(f"[{section}] has no option {option!r}. Did you mean {nearest}?")
