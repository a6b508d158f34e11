import inspect
import re
from pathlib import Path

import pytest

import lopside
from mtcore.errors import LopsideError
from mtcore.settings import Settings, setting
from pipeline import FullExperiment
from reorder.scorers.scorer_table import SCORERS
from rescoring.models.model_table import WORD_MODELS
from tasks.framework.stage import Stage, Value
from tasks.framework.work_directory import Workspace
from tests.helpers import run_command, word_trainer
from third_party.aligners.aligner_table import ALIGNERS


def stage_name(default=8, stage_version=1, threads=1, **values):
    class Sizes(Settings):
        width: int = setting(default, "")
        place: str = setting("here", "", in_name=False)

    class Example(Stage):
        sizes = Value()
        version = stage_version
        build = None

    return Example(Workspace(Path(), threads), Sizes(**values)).name


def test_a_stage_is_named_by_its_resolved_settings_and_its_version():
    assert stage_name() == stage_name(default=16, width=8) == stage_name(threads=4, place="there")
    assert len({stage_name(), stage_name(default=16), stage_name(stage_version=2)}) == 3


@pytest.mark.parametrize(
    ("table", "command", "function", "prefix"),
    [
        (ALIGNERS, "train", lopside.train_reorderer, ""),
        (SCORERS, "train", lopside.train_reorderer, ""),
        (WORD_MODELS, "lm train", lopside.train_word_model, "model_"),
    ],
)
def test_each_setting_is_a_flag_an_option_and_an_argument(table, command, function, prefix):
    flags = re.findall(r"--([\w-]+)", run_command(f"{command} --help"))
    for name, option in table.options().items():
        assert name in inspect.signature(function).parameters
        if name != "kind":
            assert name.replace("_", "-") in flags
        if name not in ("kind", "loose"):  # an experiment sets these itself
            assert (option.luigi or prefix + name) in FullExperiment.get_param_names()


def test_a_value_that_equals_a_default_still_overrides_a_preset():
    assert word_trainer("rnnlm", preset="paper-wmt").dropout == 0.65
    assert word_trainer("rnnlm", preset="paper-wmt", dropout=0.2).dropout == 0.2
    task = FullExperiment(model_preset="paper-wmt", model_dropout=0.0, model_tied=True)
    trainer = task.options.settings(WORD_MODELS, kind="rnnlm")
    assert (trainer.dropout, trainer.tied, trainer.width) == (0, True, 1500)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"width": -4}, LopsideError, "width is -4. Give a whole number from 1 to 8192"),
        ({"softmax": "bag"}, LopsideError, "Choose from nce, full"),
        ({"preset": "huge"}, LopsideError, "Choose from default, small, quick, large"),
        ({"widht": 8}, TypeError, "widht"),
    ],
)
def test_a_bad_setting_is_refused(settings, error, message):
    with pytest.raises(error, match=message):
        lopside.train_word_model("rnnlm", ["a b"], **settings)
