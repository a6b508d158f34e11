import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lopside import LopsideError, Translator
from mtcore.io.reading import read_lines

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def work(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "my wörk"
    build(folder, systems="reordered-distance,reordered-msd,lop-feature")
    return folder


def results_of(work):
    return json.loads((work / "results.json").read_text())


def scored(work):
    return {
        row["name"]: read_lines(work / row["translations"][0])
        for row in results_of(work)["systems"]
    }


@pytest.mark.parametrize(
    "options",
    [
        dict(
            systems="reordered-distance,lop-feature,rescored",
            rescore_pool="original-msd,lop-feature,next-orders",
            rescore_lop=True,
        ),
        dict(systems="reordered-msd,rescored", casing="true", subwords=120),
        dict(systems="reordered-msd", casing="keep", source_orders=3, tokenize=False),
    ],
    ids=["pooled", "true-subwords", "keep-orders"],
)
def test_a_moved_export_gives_the_scored_lines(build, work, raw_corpus, lopside, tmp_path, options):
    shutil.copytree(work, tmp_path / "work")
    build(tmp_path / "work", **options)
    expected = scored(tmp_path / "work")
    for name in expected:
        lopside(f"export work --system {name} -o exported/{name}")
    shutil.rmtree("work")
    Path("exported").rename("moved")
    for name, lines in expected.items():
        assert (
            lopside(f"translate --system moved/{name} -i {raw_corpus}/test.de").splitlines()
            == lines
        )
    translator, source = Translator(f"moved/{name}"), read_lines(raw_corpus / "test.de")
    assert [translator.translate([line])[0] for line in source] == lines
    assert translator.translate([]) == []


@pytest.mark.parametrize("flag", ["", "--moses"])
def test_tables_with_no_binary_copy_are_exported(work, raw_corpus, lopside, tmp_path, flag):
    shutil.copytree(work, tmp_path / "work")
    for copy in tmp_path.glob("work/stages/*/*.gz.lop"):
        copy.unlink()
        (copy.parent / "stage.json").write_text("{}")
    lopside(f"export work --system reordered-msd -o system {flag}")
    assert len([*tmp_path.glob("system/*.keys.npy")]) == 2 * bool(flag)
    translator, source = Translator("system"), read_lines(raw_corpus / "test.de")
    assert [translator.translate([line])[0] for line in source] == scored(work)["reordered-msd"]


def test_the_files_for_moses_translate_prepared_input(work, raw_corpus, lopside, tmp_path):
    shutil.copytree(work, tmp_path / "work")
    assert "Moses lacks" in lopside("export work --system lop-feature --moses -o system", status=1)
    lopside("export work --system reordered-msd --moses -o system")
    lopside(f"translate --system system --prepare -i {raw_corpus}/test.de -o prepared")
    for copy in tmp_path.glob("system/*.gz.lop"):
        copy.unlink()
    lines = lopside("translate -f system/moses.ini -i prepared").splitlines()
    for line, expected in list(zip(lines, scored(work)["reordered-msd"], strict=True))[2:]:
        assert line.replace(" ", "").lower() == expected.replace(" ", "").lower()


def test_the_reports_commands_export_the_best_on_dev_which_answers_at_once(
    work, raw_corpus, tmp_path
):
    results, path = results_of(work), f"PATH={Path(sys.executable).parent}"
    export, translate = results["summary"][-2:]
    assert results["dev_bleu"][results["best_on_dev"]] > results["dev_bleu"]["original-msd"]
    assert "lopside export" in (work / "report.html").read_text().rpartition("<h2>")[2]
    subprocess.run(f"{path} {export}", shell=True, cwd=tmp_path, check=True)
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path, encoding="utf-8")
    with subprocess.Popen(f"{path} {translate.partition('<')[0]}", shell=True, **pipes) as process:
        pairs = zip(
            read_lines(raw_corpus / "test.de"), scored(work)[results["best_on_dev"]], strict=True
        )
        for line, expected in list(pairs)[:4]:
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{expected}\n"


def test_nothing_is_lost_or_misread(work, lopside, tmp_path):
    shutil.copytree(work, tmp_path / "work")
    assert "Choose from original-msd" in lopside("export work --system best -o system", status=1)
    assert "holds something else" in lopside("export work -o work", status=1)
    assert "would be lost" in lopside("runs work -o work/results.json", status=1)
    assert "no results.json" in lopside("export . -o system", status=1)
    lopside("export work -o system")
    assert "would be lost" in lopside("translate --system system -o system/moses.ini", status=1)
    manifest = Path("system/system.json")
    Path("system/reorderer.lop").write_text("cut")
    with pytest.raises(LopsideError, match=r"reorderer\.lop is missing or has changed"):
        Translator("system")
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(LopsideError, match=r"format 3\. Upgrade"):
        Translator("system")
    for table in tmp_path.glob("work/stages/*/phrase-table.gz"):
        table.unlink()
    assert "Run the experiment's command again" in lopside("export work -o other", status=1)
    assert not Path("other").exists()


def test_runs_shows_what_differs_and_tests_what_is_paired(
    build, work, raw_corpus, lopside, tmp_path
):
    changes = {
        "same": {},
        "cased": dict(casing="keep"),
        "other": dict(test=str(raw_corpus / "dev")),
    }
    for name, options in changes.items():
        shutil.copytree(work, tmp_path / name)
        build(tmp_path / name, systems="original-msd", **options)
    same, again, cased, other = json.loads(lopside("runs same same cased other --json"))[
        "experiments"
    ]
    assert same["bleu"]["score"] == results_of(work)["systems"][0]["bleu"]["score"]
    assert (again["bleu"]["p"], other["bleu"]["p"]) == (1, None) and cased["bleu"]["p"] > 0
    assert (list(cased["settings"]), cased["settings"]["casing"]) == (["test", "casing"], "keep")
    assert "test set differs: other" in lopside("runs same other")
    assert "|casing|" in lopside("runs same cased --format markdown").replace(" ", "")
    assert "same has no system 'rescored'" in lopside("runs same --system rescored", status=1)


def test_a_moses_system_gives_the_scored_lines(moses_root, build, raw_corpus, lopside, tmp_path):
    build(tmp_path / "work", engine="moses", systems="rescored", rescore_models="")
    expected = scored(tmp_path / "work")
    for name in expected:
        lopside(f"export work --system {name} -o {name}")
    shutil.rmtree("work")
    for name, lines in expected.items():
        assert Translator(name).translate(read_lines(raw_corpus / "test.de")) == lines
