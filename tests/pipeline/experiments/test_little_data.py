"""The experiment on a small corpus whose training text has another spelling than dev and test."""

import pytest

from lopside import LopsideError, Translator
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from tasks.stages.final_length import falling_root
from third_party.moses_tokenizer import detokenize

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("little")
    german, english = (
        [detokenize(s, code) for s in side]
        for code, side in zip(("de", "en"), corpus, strict=False)
    )
    old = [line.replace("th", "þ").replace("Th", "Þ") for line in english]
    write_lines(folder / "train.de", german[:300])
    write_lines(folder / "train.en", old[:300])
    write_lines(folder / "dev.de", [*german[300:600], "Der Zebrafink schläft."])
    write_lines(folder / "dev.en", [*english[300:600], "The finch sleeps."])
    write_lines(folder / "test.de", [*german[600:630], german[300]])
    write_lines(folder / "test.en", [*english[600:630], english[300]])
    write_lines(folder / "more.en", old[600:900])
    write_lines(folder / "words.tsv", ["de\ten", "Nashorn\trhino", "Eisbär\tpolar bear"])
    return folder


@pytest.fixture(scope="module")
def results(build, folder):
    files = {split: str(folder / split) for split in ("train", "dev", "test")}
    files |= dict(monolingual=str(folder / "more.en"), dictionary=str(folder / "words.tsv"))
    choices = dict(systems="rescored", metric="chrf", final_training="auto", rescore_drafts=2)
    return build(folder / "work", **files, **choices)


def test_the_experiment_chooses_the_methods_and_says_what_it_did(results, folder):
    assert results["corpus"]["little_data"] and results["metric"] == "chrf"
    assert len(results["subword_trials"]["chrf"]) == 4
    assert list(results["learning_curve"]) == ["0.25", "0.5", "1.0"]
    assert results["learning_curve"]["0.25"] < results["learning_curve"]["1.0"]
    summary = "\n".join(results["summary"])
    assert summary.split()[1] == "chrF" and "Twice as much data" in summary
    assert "“þ” to “th”" in (folder / "work/report.html").read_text()
    for system in results["systems"]:
        assert 0.9 < system["chrf"]["length"] < 1.1
        assert "þ" not in (folder / "work" / system["translations"][0]).read_text()


def test_no_reference_of_test_is_trained_on_in_any_spelling(results, folder):
    def key(line):
        return line.lower().replace("▁", "").replace(" ", "")

    references = set(map(key, read_lines(folder / "test.en")))
    stages = folder / "work/stages"
    texts = [*stages.glob("Pre*/train"), *stages.glob("ResemblingDev-*/train")]
    assert len(texts) > 10 and results["monolingual"]["dropped"]["in dev or test"] >= 30
    assert not any(references & set(map(key, read_lines(text))) for text in texts)


def test_the_final_system_is_exported_and_knows_dev_and_the_dictionary(results, folder, lopside):
    best = results["best_on_dev"]
    assert results["systems"][-1]["name"] == f"{best}-final"
    lopside(f"export {folder}/work -o final")
    lopside(f"export {folder}/work --system rescored -o first")
    for name, row in (("final", -1), ("first", -2)):
        scored = read_lines(folder / "work" / results["systems"][row]["translations"][0])
        assert Translator(name).translate(read_lines(folder / "test.de")) == scored
        learnt = Translator(name).translate(["Der Zebrafink schläft."])[0]
        assert ("finch sleeps" in learnt) == (name == "final")


@pytest.mark.parametrize("options", [{}, dict(links="links"), dict(aligner="builtin")])
def test_a_dictionary_teaches_its_words(build, files, folder, lopside, tmp_path, options):
    corpus = dict(train=str(files / "train"), dev="", test="", held_out=20, max_pairs=400)
    words = str(folder / "words.tsv")
    found = build(tmp_path / "work", **corpus, **options, systems="original-msd", dictionary=words)
    assert (found["corpus"]["dictionary"], found["corpus"]["pairs"]["train"]) == (2, 360)
    lopside("export work -o system")
    (line,) = Translator("system").translate(["Der Eisbär sieht das Nashorn ."])
    assert "polar bear" in line and "rhino" in line


def test_a_dictionary_with_no_entry_is_named(build, tmp_path):
    write_lines(tmp_path / "words.de", ["Nashorn", ""])
    write_lines(tmp_path / "words.en", ["", "rhino"])
    with pytest.raises(LopsideError, match=r"words\.de has no entry with both sides"):
        build(tmp_path / "work", dictionary=str(tmp_path / "words"))


@pytest.mark.parametrize("root", [-0.1, 0.0, 0.013, 0.25])
def test_the_search_for_a_word_penalty_finds_the_root(root):
    assert falling_root(lambda x: 2 * (root - x)) == pytest.approx(root, abs=0.011)
