"""The command, Python, `RescoreNbest`, `FullExperiment` and an exported system rescore alike."""

import json
from pathlib import Path

import pytest

import lopside as api
from mtcore.io.reading import read_lines
from pipeline import RescoreNbest
from pipeline.report.full_report import make_report
from tests.helpers import run_here
from third_party.moses_tokenizer import detokenize

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def experiment(files, tmp_path_factory, build):
    """The results of an experiment on tokenised text, with little of it, and its work directory.

    Dev and test have no unknown word, which an experiment keeps and a user's own lists need not.
    """
    folder = tmp_path_factory.mktemp("one")
    sides = {side: read_lines(files / f"train.{side}") for side in ("de", "en")}
    known = set(" ".join(sides["de"][:120]).split())
    later = [k for k, line in enumerate(sides["de"]) if k >= 120 and known.issuperset(line.split())]
    for split, rows in dict(train=range(120), dev=later[:60], test=later[60:120]).items():
        for side, lines in sides.items():
            (folder / f"{split}.{side}").write_text("".join(f"{lines[k]}\n" for k in rows), "utf-8")
    splits = {split: str(folder / split) for split in ("train", "dev", "test")}
    options = dict(systems="original-rescored", casing="keep", model_passes=8, model_rate=0.02)
    return build(folder / "work", **splits, **options), folder


def test_every_door_gives_the_same_lines(experiment, lopside, tmp_path):
    results, folder = experiment
    stages = [folder / "work/stages" / stage["name"] for stage in results["stages"]]
    lists = [stage / "nbest.gz" for stage in stages if stage.name.startswith("Decode-")]
    dev, test = [path for path in lists if len(read_lines(path)) > 60]
    # The binary copy, since the ARPA file's scores differ from it in their last digits.
    models = [stage / "lm.arpa.gz.lop" for stage in stages if "LanguageModel" in stage.name]
    models += [stage / "model" for stage in stages if "WordModel" in stage.name]
    baseline, rescored = (
        read_lines(folder / "work" / row["translations"][0]) for row in results["systems"]
    )
    assert rescored != baseline

    lopside(f"export {folder}/work --system original-rescored -o system")
    assert api.Translator("system").translate(read_lines(folder / "test.de")) == rescored
    (choice,) = (stage for stage in stages if stage.name.startswith("Choose-"))
    tokenised = read_lines(max(choice.glob("output.*")))
    assert [detokenize(line.split(), "en") for line in tokenised] == rescored

    flags = f"-m {models[0]} -m {models[1]} --source {folder}/dev.de --samples 2"
    lopside(f"nbest fit {folder}/dev.en -i {dev} {flags} -o fitted")
    applied = f"-i {test} --source {folder}/test.de"
    assert lopside(f"nbest apply fitted {applied}").splitlines() == tokenised

    loaded = list(map(api.load_word_model, models))
    fitted = api.Rescorer.fit(
        dev, folder / "dev.en", models=loaded, source=folder / "dev.de", samples=2
    )
    assert fitted.apply(test, source=folder / "test.de") == tokenised

    task = RescoreNbest(
        dev_nbest=str(dev),
        test_nbest=str(test),
        dev_reference=f"{folder}/dev.en",
        dev_source=f"{folder}/dev.de",
        test_source=f"{folder}/test.de",
        models=",".join(map(str, models)),
        rescore_samples=2,
        work_dir=str(tmp_path / "luigi"),
    )
    found = run_here(task)
    assert found["ablation"] is None
    assert read_lines(Path("luigi", found["outputs"][0])) == tokenised
    assert lopside(f"nbest apply luigi/{found['rescorer']} {applied}").splitlines() == tokenised


def test_the_report_needs_only_the_results_and_the_files_that_they_name(build, tmp_path):
    results = build(tmp_path / "work", systems="reordered-msd")
    text = json.dumps(results | {"exports": None})
    for path in tmp_path.glob("work/stages/**/*"):
        if path.is_file() and f'"{path.relative_to(tmp_path / "work")}"' not in text:
            path.unlink()
    report = make_report(results, tmp_path / "work")
    assert report.summary() == results["summary"] and len(report.browser["sentences"]) == 32
