"""`RescoreNbest` and `WordOrderingExperiment`, run in this process to save time."""

import json

import luigi
import pytest

from mtcore.errors import LopsideError
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import write_sentences
from pipeline import RescoreNbest, WordOrderingExperiment
from pipeline.report.rescoring_report import rescoring_caveats
from tasks.stages.imports import ImportTestText
from tests.helpers import run_here

SPLITS = {"train": slice(300), "dev": slice(300, 340), "test": slice(400, 510)}


@pytest.fixture
def folder(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    luigi.task_register.Register.clear_instance_cache()
    for split, rows in SPLITS.items():
        write_sentences(tmp_path / f"{split}.de", corpus[0][rows])
        write_sentences(tmp_path / f"{split}.en", corpus[1][rows])
        lists = (
            f"{k} ||| {' '.join([b, a, *rest])} ||| LM0= -1 ||| -1"
            for k, (a, b, *rest) in enumerate(corpus[1][rows])
        )
        write_lines(tmp_path / f"{split}.nbest", lists)
    return tmp_path


def results_of(task):
    assert luigi.build([task], local_scheduler=True, log_level="WARNING")
    return json.loads((task.workspace.folder / "results.json").read_text())


def rescoring(**changes):
    files = {"nbest": "nbest", "reference": "en", "source": "de"}
    options = {f"{s}_{key}": f"{s}.{end}" for s in ("dev", "test") for key, end in files.items()}
    options |= {"train_text": "train.en", "train_source": "train.de", "rescore_max_shift": 1}
    return RescoreNbest(**options | {"model_width": 16, "model_passes": 2, "threads": 1} | changes)


@pytest.mark.slow
def test_rescore_nbest_repairs_a_users_lists_and_says_which_step_did(folder, word_models):
    word_models("nplm").save(folder / "own")
    results = results_of(rescoring(models="own"))
    steps = {step["name"]: step["bleu"] for step in results["ablation"]}
    assert list(steps) == [
        *("decoder 1-best", "+ retuning", "+ nplm", "+ bag2seq"),
        *("+ re-permutation", "+ rnnlm", "+ seq2seq", "+ posteriors", "+ MBR", "+ list bag"),
        "oracle",
    ]
    assert steps["+ retuning"]["p"] == 1
    assert steps["+ re-permutation"]["p_of_step"] < 0.01
    assert steps["decoder 1-best"]["score"] + 10 < steps["+ seq2seq"]["score"]
    assert steps["+ seq2seq"]["score"] <= steps["oracle"]["score"]
    chosen = {step["name"]: step["chosen"] for step in results["ablation"]}
    assert [chosen[name] for name in ("+ retuning", "+ re-permutation")] == [[False], [True]]
    assert len(read_lines(folder / "work" / results["outputs"][0])) == 110
    assert not rescoring_caveats(results["ablation"])
    assert rescoring_caveats([*results["ablation"][:2], results["ablation"][-1]])
    assert set(results["inputs"]) > {"own", "test.nbest", "train.de"}

    sharded = results_of(rescoring(models="own", shards=3, work_dir="sharded"))
    assert sharded["ablation"] == results["ablation"]
    lists = [sorted(folder.glob(f"{w}/stages/Expand-*/nbest.gz")) for w in ("work", "sharded")]
    assert list(map(read_lines, lists[0])) == list(map(read_lines, lists[1]))


@pytest.mark.slow
def test_rescore_nbest_needs_no_model_for_raw_lists_whose_errors_differ(folder):
    for split in ("dev", "test"):
        texts = [line.replace(" .", ".") for line in read_lines(folder / f"{split}.en")]
        write_lines(folder / f"{split}.en", texts)
        lists = (
            f"{k} ||| {' '.join([*words[:place], f'X{place}', *words[place + 1 :]])} ||| F= 0 ||| 0"
            for k, words in enumerate(map(str.split, texts))
            for place in range(3)
        )
        write_lines(folder / f"{split}.nbest", lists)
    results = results_of(rescoring(train_text="", train_source="", tokenize=True))
    output = read_lines(folder / "work" / results["outputs"][0])
    assert sum(map(str.__eq__, output, texts)) > len(texts) / 2  # no hypothesis was right
    assert "tok:13a" in results["signatures"]["bleu"]


def test_rescore_nbest_ignores_letter_case_by_the_rules_of_the_language(folder):
    write_lines(folder / "tr", ["İZMİR IRMAĞI ILIK AKAR"])
    write_lines(folder / "lists", ["0 ||| izmir ırmağı ılık akar ||| F= 0 ||| 0"])
    files = dict(dev_nbest="lists", test_nbest="lists", dev_reference="tr", test_reference="tr")
    plain = dict(rescore_bag="hypothesis", rescore_mbr=False, trials=10)
    results = results_of(RescoreNbest(**files, **plain, lowercase=True, target_lang="tr"))
    assert results["ablation"][0]["bleu"]["score"] == pytest.approx(100)


@pytest.mark.parametrize("split", ["dev", "test"])
def test_an_error_in_a_stage_names_the_users_file_and_not_its_copy(folder, split):
    write_lines(folder / "short.en", read_lines(folder / f"{split}.en")[:-1])
    unused = dict.fromkeys(("train_text", "train_source", "dev_source", "test_source"), "")
    plain = {"rescore_bag": "hypothesis", "rescore_mbr": False, "rescore_samples": 0}
    task = rescoring(**unused, **plain, **{f"{split}_reference": "short.en"})
    with pytest.raises(LopsideError, match=r"short\.en") as raised:
        for stage in task.stages:
            stage.run()
    assert "stages/Import" not in str(raised.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dev_source": "test.de"}, "dev.en has 40 lines but test.de has 110"),
        ({"test_source": ""}, "Give --dev-source and --test-source"),
        ({"rescore_models": "rnlm"}, "Choose from bag2seq, rnnlm"),
    ],
)
def test_rescore_nbest_refuses_before_any_long_work(folder, changes, message):
    with pytest.raises(LopsideError, match=message):
        run_here(rescoring(**changes))


@pytest.mark.slow
def test_the_word_ordering_experiment_makes_each_table(folder):
    sizes = {"max_test": 12, "mix_lines": 4, "mix_trials": 1, "large_beam": 80, "trials": 200}
    task = WordOrderingExperiment(
        **{split: split for split in SPLITS},
        source_lang="de",
        model_width=8,
        model_passes=1,
        **sizes,
    )
    tables = results_of(task)["tables"]
    shapes = [(table["table"], table["beam"], len(table["systems"])) for table in tables]
    assert shapes == [("1", 12, 13), ("2", 80, 12), ("3", 5, 32), ("3", 64, 32)]
    scores = {(one["name"], one["heuristic"]): one["bleu"]["score"] for one in tables[1]["systems"]}
    assert scores["ngram", "unigram"] > scores["rnnlm", "none"] + 20
    assert (folder / "work/plots/time-by-beam.pdf").read_bytes().startswith(b"%PDF")
    assert "seq2seq" in (folder / "work/tables/table-1-beam-12.tex").read_text()


def test_blank_lines_at_the_end_are_no_test_sentences(folder):
    lines = read_lines(folder / "test.en")
    write_lines(folder / "test.en", [*lines, "", " "])
    task = WordOrderingExperiment(**{split: f"{split}.en" for split in SPLITS})
    imports = [stage for stage in task.stages if isinstance(stage, ImportTestText)]
    for stage in (imports[0].like, *imports):
        stage.run()
    assert max(len(stage.files.read().sentences) for stage in imports) == len(lines)
