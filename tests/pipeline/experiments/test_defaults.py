"""With no option, an experiment prepares its text rightly, and its scores are honest."""

import json
import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lopside as api
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.unicode_forms import standard_form
from pipeline.experiments.corpus_languages import corpus_languages
from pipeline.system.export_system import export_system

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[2] / "reference/defaults"
BASELINE = dict(systems="original-msd")


def translations(work, results):
    return read_lines(work / results["systems"][-1]["translations"][0])


def prepared(work, name):
    (path,) = work.glob(f"stages/Prepare-*/{name}")
    return read_lines(path)


@pytest.fixture(scope="module")
def trained(build, raw_corpus, tmp_path_factory):
    """A system with its reorderer, and a word model that reads the source."""
    folder = tmp_path_factory.mktemp("defaults")
    build(folder / "work", systems="reordered-msd")
    export_system(folder / "work", folder / "system", "reordered-msd")
    german, english = (read_lines(raw_corpus / f"train.{side}") for side in ("de", "en"))
    model = api.train_word_model("seq2seq", german, source=english, width=16, passes=1)
    system = folder / "system"
    return api.Translator(system), api.Reorderer.load(system / "reorderer.lop"), model


@st.composite
def respelt(draw, line):
    """The line as some other tool might have written it."""
    variants = {
        " ": [" ", "  ", "\xa0", "\u3000", "\t", "\u202f", " \u200b"],
        '"': '"“”„',
        "'": "'’",
    }
    characters = []
    for character in line:
        usual = [character, unicodedata.normalize("NFD", character)]
        invisible = [character + mark for mark in "\xad\u200b\u2060"]
        characters.append(draw(st.sampled_from(variants.get(character, usual * 3 + invisible))))
    return draw(st.sampled_from(["", " ", "\ufeff"])) + "".join(characters)


@settings(max_examples=40)
@given(data=st.data())
def test_no_unicode_or_spacing_variant_changes_a_result(trained, raw_corpus, corpus, data):
    translator, reorderer, model = trained
    quoted = 'Die Köchin hat "den Schlüssel" geholt, wie\'s der Bäcker will.'
    lines = [quoted, *read_lines(raw_corpus / "dev.de"), *map(" ".join, corpus[0][:20])]
    line = data.draw(st.sampled_from([quoted] * 10 + lines))
    variant, sources = data.draw(respelt(line)), ["The cook has fetched the key."]
    assert translator.translate([variant]) == translator.translate([line])
    for apply in (reorderer.reorder, lambda text: api.order(text, [model], source=sources, beam=2)):
        (clean,), (other,) = apply([line]), apply([variant])
        assert standard_form(other) == clean


def test_raw_and_tokenised_lines_translate_alike_with_the_corpus_capitals(trained):
    lines = "Der Bäcker hat den Brief gekauft.", "der bäcker hat den brief gekauft ."
    assert trained[0].translate(lines) == ["The baker has bought the letter."] * 2


def test_a_lower_case_corpus_gets_lower_case_output(build, raw_corpus, tmp_path):
    for path in raw_corpus.iterdir():
        write_lines(tmp_path / path.name, map(str.lower, read_lines(path)))
    splits = {split: str(tmp_path / split) for split in ("train", "dev", "test")}
    results = build(tmp_path / "work", **splits, **BASELINE)
    assert all(line.islower() for line in translations(tmp_path / "work", results)[2:])


def test_auto_equals_the_option_and_the_report_says_so(build, tmp_path):
    runs = {name: build(tmp_path / name, tokenize=name, **BASELINE) for name in ("auto", "true")}
    assert runs["auto"]["systems"][0]["bleu"] == runs["true"]["systems"][0]["bleu"]
    assert "The source is raw text" in (tmp_path / "auto/report.html").read_text()


def test_no_held_out_sentence_is_in_train_in_another_case(build, raw_corpus, tmp_path):
    for side in ("de", "en"):
        lines = read_lines(raw_corpus / f"train.{side}")[:300]
        write_lines(tmp_path / f"twice.{side}", (x for line in lines for x in (line, line.lower())))
    work = tmp_path / "work"
    build(work, train=str(tmp_path / "twice"), dev="", test="", held_out=50, **BASELINE)
    train, test = ({*map(str.lower, prepared(work, f"{x}.source"))} for x in ("train", "test"))
    assert len(test) == 50 and not train & test


def test_test_sources_are_dropped_from_train_and_counted(build, raw_corpus, tmp_path):
    for side in ("de", "en"):
        train, test = (read_lines(raw_corpus / f"{split}.{side}") for split in ("train", "test"))
        write_lines(tmp_path / f"seen.{side}", train + test[2:12])
    seen = build(tmp_path / "seen-work", train=str(tmp_path / "seen"), **BASELINE)
    assert seen["systems"][0]["bleu"] == build(tmp_path / "work", **BASELINE)["systems"][0]["bleu"]
    assert any("10 training pairs were dropped" in line for line in seen["summary"])


def test_raw_japanese_is_segmented(build, shared, tmp_path):
    folder = shared / "data/wmt22/ja-en/dev"
    shutil.copy(folder / "source.ja", tmp_path / "news.ja")
    shutil.copy(folder / "reference.en", tmp_path / "news.en")
    options = dict(train=str(tmp_path / "news"), dev="", test="", source_lang="ja", held_out=100)
    corpus = build(tmp_path / "work", **options, **BASELINE)["corpus"]
    assert corpus["languages"] == ["ja", "en"] and corpus["pairs"]["train"] > 750


def test_a_language_that_matters_is_asked_for(build, tmp_path):
    options = dict(train=str(CASES / "french.tsv"), dev="", test="", held_out=1, **BASELINE)
    with pytest.raises(api.LopsideError, match="--source-lang"):
        build(tmp_path / "work", tokenize=True, **options)
    build(tmp_path / "french", source_lang="fr", **options)
    assert "L' " in "".join(prepared(tmp_path / "french", "train.source"))


@pytest.mark.parametrize(
    ("suffixes", "given", "expected"),
    [
        ("de en.gz links", (None, None), ("de", "en")),
        ("es hch", ("hch", None), ("hch", "es")),
        ("de en fr", (None, "fr"), ("de", "fr")),
        ("es hch", (None, None), None),
        ("src tgt", (None, None), None),
    ],
)
def test_languages_come_from_the_suffixes_or_are_asked_for(tmp_path, suffixes, given, expected):
    for suffix in suffixes.split():
        (tmp_path / f"train.{suffix}").touch()
    if expected:
        assert corpus_languages(str(tmp_path / "train"), given, "utf-8") == expected
    else:
        with pytest.raises(api.LopsideError, match="--source-lang"):
            corpus_languages(str(tmp_path / "train"), given, "utf-8")


def test_every_reference_counts(build, lopside, tmp_path):
    xml = str(CASES / "two-references.xml")
    results = build(tmp_path / "work", train=str(CASES / "pairs"), dev=xml, test=xml, **BASELINE)
    (row,), output = results["systems"], f"work/{results['systems'][0]['translations'][0]}"
    compared = json.loads(lopside(f"compare {xml} {output} {output} --json"))
    assert "nrefs:2" in results["signatures"]["bleu"]
    assert row["chrf"]["score"] == compared["systems"][0]["chrf"]["score"]


def test_a_system_that_tuning_cannot_improve_is_marked(build, tmp_path):
    """An unknown word has only one translation, whatever the weights."""
    write_lines(tmp_path / "dev.de", ["Quark"])
    write_lines(tmp_path / "dev.en", ["curd"])
    splits = dict.fromkeys(("dev", "test"), str(tmp_path / "dev"))
    results = build(tmp_path / "work", train=str(CASES / "pairs"), **splits, **BASELINE, subwords=0)
    (row,) = results["systems"]
    assert row["untuned"] and any("original-msd (untuned)" in line for line in results["summary"])


@pytest.mark.parametrize("name", ["comment.cfg", "bom.cfg"])
def test_a_configuration_is_read_as_people_edit_it(run, tmp_path, name):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    line = "--module pipeline FullExperiment --systems original-msd --train pairs --held-out 1"
    run("luigi", *line.split(), cwd=tmp_path, env=os.environ | {"LUIGI_CONFIG_PATH": name})
    assert [path.name for path in tmp_path.glob("work*")] == ["work"]
