"""A plan is data: these tests start no task, and their corpus does not exist."""

from collections import Counter

import pytest

from mtcore.errors import LopsideError
from mtcore.io.locations import Location, SplitFiles
from pipeline.experiments.full.corpus_files import CorpusFiles
from pipeline.experiments.full.findings import CorpusFigures, Findings
from pipeline.experiments.full.options import COMMON, GROUPS
from pipeline.experiments.full.plan import make_plan
from tasks.framework.options import Options, options_in

TRAIN = SplitFiles(Location("train.de", "1"), Location("train.en", "2"))
FILES = CorpusFiles(("de", "en"), (TRAIN, None, None))
COMMAND = dict(engine="command", train_command="true", translate_command="cat")
LITTLE = CorpusFigures(bytes=1_000_000, is_little=True, dev_share=0.1)


def plan_of(has_lists=False, findings=None, **given):
    findings = findings or Findings(CorpusFigures(), has_lists=has_lists)
    return make_plan(Options(GROUPS, **given), FILES, findings)


def names(plan):
    return {stage.name for goal in plan.goals for stage in goal.ancestry}


def kinds(stage_names):
    return Counter(name.partition("-")[0] for name in stage_names)


def test_planning_writes_nothing_and_gives_the_same_stages_anywhere(tmp_path):
    assert names(plan_of(work_dir=str(tmp_path / "work"), threads=3)) == names(plan_of())
    assert not list(tmp_path.iterdir())


def test_the_baseline_comes_first_and_unused_parts_are_not_planned():
    plan = plan_of(systems="original-distance", seeds=3)
    assert [system.design.name for system in plan.systems] == ["original-msd", "original-distance"]
    assert (plan.reordering, plan.rescoring) == (None, None)
    assert (kinds(names(plan))["Tune"], kinds(names(plan))["TrainTables"]) == (6, 1)


@pytest.mark.parametrize(
    ("change", "first", "spared"),
    [
        (dict(lm_order=3), "TrainLanguageModel", "TrainTables"),
        (dict(scorer="paper"), "TrainReorderer", "TrainWordModel"),
        (dict(model_width=64), "TrainWordModel", "Tune"),
        (dict(rescore_top=2), "Expand", "TuneSearch"),
        (dict(rescore_samples=3), "Choose", "Expand"),
    ],
)
def test_an_option_renames_only_the_stages_that_depend_on_it(change, first, spared):
    renamed = kinds(names(plan_of(**change)) - names(plan_of()))
    assert first in renamed and spared not in renamed


@pytest.mark.parametrize(("move_links", "alignments"), [(False, 2), (True, 1)])
def test_the_report_reuses_the_aligner_and_links_can_move(move_links, alignments):
    plan = plan_of(move_links=move_links)
    assert kinds(names(plan))["Align"] == alignments
    assert ("MoveLinks" in kinds(names(plan))) == move_links
    assert plan.reordering.test_links.trained.stage == plan.reordering.orders.model.links


def test_an_engine_is_rescored_once_it_has_written_lists():
    assert plan_of(**COMMAND).rescoring is None
    assert plan_of(has_lists=True, **COMMAND).systems[-1].design.name == "rescored"


def test_an_option_with_no_effect_is_refused():
    with pytest.raises(LopsideError, match="move_links has no effect"):
        plan_of(move_links=True, subwords=100)


def test_init_lists_the_common_options_first_and_all_the_others_once(lopside, files, tmp_path):
    lopside(f"init {files}/train de en")
    lines = (tmp_path / "luigi.cfg").read_text().splitlines()
    listed = [line.removeprefix("# ").split()[0] for line in lines if " =" in line]
    headings = [line for line in lines if line.startswith("## ")]
    assert (*listed[: len(COMMON)],) == COMMON and sorted(listed) == sorted(options_in(GROUPS))
    assert len(set(headings)) == len(headings) > 5


def test_a_stage_waits_for_every_stage_that_it_may_read():
    plan = plan_of()
    assert plan.systems[0].decoder in plan.comparison.requires()


def test_the_control_has_as_many_hypotheses_as_the_pool():
    plan = plan_of(systems="original-rescored,rescored", rescore_nbest=100)
    control, pool = (s.runs[0].output_file.stage.test.lists.nbest.stage for s in plan.systems[1:])
    assert control.nbest == sum(stage.nbest for stage in pool.decoded) == 102
    with pytest.raises(LopsideError, match="Choose from original-msd, original-distance"):
        plan_of(rescore_pool=("rescored",))


def test_the_pool_has_the_systems_that_the_engine_can_build_and_any_further_orders():
    def pool(**given):
        found = kinds(names(plan_of(systems="rescored", **given)))
        return found["Tune"], found["PoolLists"], found["DecodeNextOrders"]

    assert pool() == (3, 2, 0)
    assert pool(subwords=100) == (2, 2, 0)
    assert pool(rescore_pool=()) == (2, 0, 0)
    assert (
        pool(rescore_pool=(), source_orders=3) == pool(rescore_pool=("next-orders",)) == (2, 2, 2)
    )
    with pytest.raises(LopsideError, match="needs a phrase-based engine"):
        plan_of(rescore_pool=("next-orders",), has_lists=True, **COMMAND)


def test_systems_and_runs_share_their_drafts_and_an_ensemble_is_one_step():
    plan = plan_of(systems="original-rescored,rescored", seeds=2, rescore_ensemble=3)
    assert (kinds(names(plan))["Draft"], kinds(names(plan))["TrainWordModel"]) == (2, 4)
    steps = plan.systems[-1].runs[0].output_file.stage.steps
    assert [len(step.features) for step in steps if step.name == "+ seq2seq"] == [3]


def test_the_lop_score_needs_a_seq2seq_model_and_stays_out_of_the_control():
    plan = plan_of(systems="original-rescored,rescored", rescore_lop=True)
    control, rescored = (system.runs[0].output_file.stage.steps for system in plan.systems[1:])
    assert [step.name for step in rescored if step not in control] == ["+ LOP score"]
    with pytest.raises(LopsideError, match="rescore_lop needs"):
        plan_of(rescore_lop=True, rescore_models=("bag2seq",))


def test_a_plan_awaits_the_corpus_and_then_any_trial_of_subwords():
    assert kinds(names(plan_of(findings=Findings()))) == {"Prepare": 1}
    trial = plan_of(findings=Findings(LITTLE)).awaited
    assert [output.name for output in trial.outputs] == ["0", "700", "1800", "4200"]
    assert plan_of().awaited is plan_of(findings=Findings(LITTLE), subwords=0).awaited is None


def test_the_other_sizes_join_the_pool_and_the_models_are_small():
    plan = plan_of(findings=Findings(LITTLE, subwords=1800))
    run = plan.systems[-1].runs[0].output_file.stage
    assert [text.pieces for text in run.test.lists.nbest.stage.texts] == [1800, 1800, 0, 700, 4200]
    usual = plan_of().systems[-1].runs[0].output_file.stage
    assert run.test.models[-1].stage.trainer.width < usual.test.models[-1].stage.trainer.width


def test_final_training_tunes_nothing_and_is_the_default_only_with_a_sizeable_dev_set():
    first = Findings(LITTLE, subwords=0)
    chosen = first._replace(best="rescored")
    added = kinds(names(plan_of(findings=chosen)) - names(plan_of(findings=first)))
    assert {"KeepWeights", "TrainTables", "TrainWordModel", "Expand"} < added.keys()
    assert not {"Tune", "TuneSearch", "Choose", "ScoreOnDev", "TrainReorderer"} & added.keys()
    large = chosen._replace(corpus=CorpusFigures(dev_share=0.01))
    assert plan_of(findings=large).final is None
    assert plan_of(findings=large, final_training=True).final
    assert plan_of(findings=chosen, final_training=False).final is None
    with pytest.raises(LopsideError, match="final_training needs a phrase-based engine"):
        plan_of(final_training=True, **COMMAND)


@pytest.mark.parametrize(("given", "most"), [({}, 30), ({"most_translations": 99}, 99)])
def test_little_data_keeps_few_translations_unless_told(given, most):
    plan = plan_of(findings=Findings(LITTLE, subwords=0), **given)
    assert plan.systems[0].decoder.parts.tables.engine.most_translations == most
