"""Whatever format version 1 offered to programs is still offered. Later code may only add."""

import json
import shutil
from pathlib import Path

import pytest

from lopside import LopsideError, Translator
from mtcore.io.reading import read_lines
from tasks.export.export_system import export_system
from tests.compatibility import interface

RELEASED = json.loads((Path(__file__).with_name("format_1") / "interface.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return interface.unpack_experiment(tmp_path)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_command_keeps_its_arguments_flags_and_choices():
    today = interface.commands()
    for name, released in RELEASED["commands"].items():
        assert today[name]["arguments"] == released["arguments"], name
        for flag, choices in released["flags"].items():
            assert set(choices) <= set(today[name]["flags"][flag]), (name, flag)


@pytest.mark.parametrize("task", RELEASED["tasks"])
def test_every_task_keeps_its_options(task):
    assert set(RELEASED["tasks"][task]) <= set(interface.task_options()[task])


def test_reorder_corpus_keeps_the_order_of_its_arguments():
    released = list(RELEASED["tasks"]["ReorderCorpus"])
    assert list(interface.task_options()["ReorderCorpus"])[: len(released)] == released


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_every_call_of_the_python_api_still_fits(name):
    def positional(arguments):
        return [key for key, (kind, _) in arguments.items() if "POSITIONAL" in kind]

    released, today = RELEASED["signatures"][name], interface.signatures()[name]
    assert positional(today)[: len(positional(released))] == positional(released)
    assert set(released) <= set(today)
    required = {key for key, (kind, needed) in today.items() if needed and "VAR" not in kind}
    assert required <= {key for key, (_, needed) in released.items() if needed}


@pytest.mark.parametrize("line", RELEASED["printed"])
def test_printed_json_keeps_its_keys(folder, line):
    assert set(RELEASED["printed"][line]) <= set(interface.printed_keys(line, folder))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["RescoreNbest", "WordOrderingExperiment"])
def test_results_keep_their_keys(folder, task):
    assert set(RELEASED["results"][task]) <= set(interface.run_task(task, folder, "new"))


def test_clean_keeps_the_stages_of_an_old_work_directory(folder):
    before = files_in(folder / "work/stages")
    (folder / "work/stages/Tune-0123456789ab").mkdir()
    assert "Tune-0123456789ab" in interface.run_command(f"clean {folder}/work --delete")
    assert files_in(folder / "work/stages") == before
    assert not (folder / "work/stages/Tune-0123456789ab").exists()


@pytest.mark.slow
def test_an_experiment_runs_in_an_old_work_directory_and_leaves_its_stages_whole(folder):
    before = files_in(folder / "work/stages")
    shutil.copy(folder / "work/results.json", folder / "work/results-old.json")
    with pytest.raises(LopsideError, match="command again"):
        export_system(folder / "work", folder / "system")
    keys = interface.run_task("FullExperiment", folder, "work")
    export_system(folder / "work", folder / "system")
    results = json.loads((folder / "work/results.json").read_text())
    (best,) = (row for row in results["systems"] if row["name"] == results["best_on_dev"])
    source = read_lines(folder / f"{results['settings']['test']}.de")
    scored = read_lines(folder / "work" / best["translations"][0])
    assert Translator(folder / "system").translate(source) == scored
    assert set(RELEASED["results"]["FullExperiment"]) <= set(keys)
    interface.run_command(f"clean {folder}/work --delete")
    assert before.items() <= files_in(folder / "work/stages").items()
