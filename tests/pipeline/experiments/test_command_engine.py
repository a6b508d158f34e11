import shlex
import shutil
import sys
from pathlib import Path

import pytest

from mtcore.errors import LopsideError

STAND_IN = Path(__file__).parents[2] / "third_party/engines/word_for_word.py"
HOSTILE = "wörk $(touch hit); 'a' {seed}"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    shutil.copy(STAND_IN, folder / "my engine.py")
    return folder / HOSTILE


@pytest.fixture
def experiment(build, work, monkeypatch):
    monkeypatch.chdir(work.parent)
    program = f"{shlex.quote(sys.executable)} 'my engine.py'"
    train = f"{program} train {{train_source}} {{train_target}} {{model}} {{seed}}"

    def experiment(translate, **options):
        commands = dict(
            train_command=train, translate_command=f"{program} translate {{model}} {translate}"
        )
        return build(work, engine="command", **commands | options)

    return experiment


def trained(results):
    return {stage["name"] for stage in results["stages"] if "TrainEngine" in stage["name"]}


def test_both_systems_are_built_for_each_seed(experiment, work, lopside):
    results = experiment("lines {input} {output}", seeds=2)
    original, reordered = results["systems"]
    assert (original["name"], reordered["name"]) == ("original", "reordered")
    assert reordered["bleu"]["score"] > original["bleu"]["score"] + 5
    logs = (work / "stages" / name / "model/log" for name in trained(results))
    assert sorted(log.read_text()[0] for log in logs) == ["1", "1", "2", "2"]
    assert not (work.parent / "hit").exists()
    piped = experiment("lines", seeds=2)
    assert (piped["systems"][1]["bleu"], trained(piped)) == (reordered["bleu"], trained(results))
    logs = work.glob("stages/*/model/log")
    assert min(len(log.read_text().splitlines()) for log in logs) > 2


@pytest.mark.parametrize("size", ["{nbest}", "3"])
def test_lists_are_rescored(experiment, size):
    results = experiment(f"lists {{input}} {{output}} {size}", rescore_models="", rescore_nbest=3)
    assert [row["name"] for row in results["systems"]] == ["original", "reordered", "rescored"]
    assert results["ablation"][0]["bleu"]["score"] == results["systems"][1]["bleu"]["score"]
    assert results["ablation"][-2]["bleu"]["score"] > results["ablation"][0]["bleu"]["score"]


def test_a_changed_script_trains_again(experiment):
    before = trained(experiment("lines", systems="original"))
    with Path("my engine.py").open("a") as script:
        script.write("# changed\n")
    assert not before & trained(experiment("lines", systems="original"))


@pytest.mark.parametrize(
    ("translate", "options", "message"),
    [
        ("fail", {}, r"status 1. The end of translate.log:\n  out of cheese\nThe logs are in"),
        ("short", {}, "wrote 31 lines for the 32 of"),
        ("late", {}, "no list with id 0"),
        ("silent {input} {output}", {}, "wrote no file"),
        ("lines", {"systems": "rescored"}, "no n-best lists"),
        ("lines {reference}", {}, "placeholder {reference}"),
        ("lines < {input}", {}, "no shell"),
        ("lines", {"train_command": "no-such-toolkit"}, "cannot be run"),
        ("lines", {"train_command": ""}, "needs a train_command"),
    ],
)
def test_a_failure_names_its_cause(experiment, translate, options, message):
    with pytest.raises(LopsideError, match=message):
        experiment(translate, **{"systems": "original", "rescore_models": ""} | options)
