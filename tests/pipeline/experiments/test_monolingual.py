import unicodedata
from unittest import mock

import pytest

from lopside import LopsideError, Rescorer, Translator
from mtcore.formats.moses_ini import read_ini
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from pipeline import RescoreNbest
from tests.helpers import flawed_lists, run_here
from third_party.moses_tokenizer import detokenize

pytestmark = pytest.mark.slow
MARKED = "The zebra ||| bought <b> & [x]."


@pytest.fixture
def monolingual(corpus, raw_corpus, tmp_path):
    """Two files, with lines to use and with references in other spellings."""
    references = read_lines(raw_corpus / "dev.en")[0], read_lines(raw_corpus / "test.en")[5]
    held = {*read_lines(raw_corpus / "dev.en"), *read_lines(raw_corpus / "test.en")}
    lines = [line for words in corpus[1][800:1000] if (line := detokenize(words, "en")) not in held]
    hidden = references[0].upper(), unicodedata.normalize("NFD", references[1]).replace(".", " .")
    pieces = f"{references[0][0]}@@ {references[0][1:]}", f"▁{references[1].replace(' ', ' ▁')}"
    write_lines(tmp_path / "one.en", [*lines, "", hidden[0]])
    write_lines(tmp_path / "two.en.gz", [MARKED, MARKED, hidden[1], "word " * 300, *pieces])
    return f"{tmp_path / 'one.en'},{tmp_path / 'two.en.gz'}", len(lines) + 2


def lines_of(work, pattern):
    (path,) = work.glob(f"stages/{pattern}")
    return read_lines(path)


def test_the_text_reaches_every_model_and_an_exported_system(
    build, monolingual, raw_corpus, lopside, tmp_path
):
    files, used = monolingual
    work = tmp_path / "work"
    models = dict(rescore_models="bag2seq,seq2seq", rescore_pool="original-msd", rescore_drafts=4)
    results = build(work, systems="rescored", monolingual=files, **models)
    dropped = {"empty": 1, "in dev or test": 4, "too long": 1}
    assert results["monolingual"] == {"used": used, "dropped": dropped, "spelling": mock.ANY}
    assert "monolingual lines used" in (work / "report.html").read_text()

    sources, targets = (lines_of(work, f"AddBack*/{side}") for side in ("source", "target"))
    assert targets[-used:] == lines_of(work, "PrepareMonolingual-*/own")
    assert sum(line.endswith("<back>") for line in sources) == used
    assert "zebra" in sources[-1] and "&amp;amp;" not in sources[-1]
    assert sum("hat" in line.split() for line in sources[-used:]) > 20

    lopside("export work --system rescored -o system")
    inis = [read_ini(tmp_path / "system" / name) for name in ("moses.ini", "pool-1/moses.ini")]
    assert all("LM1" in system.weights for system in inis)
    assert len({path.resolve() for ini in inis for path in ini.language_models.values()}) == 2
    rescorer = Rescorer.load(tmp_path / "system/rescorer.lop")
    knows = ["zebra" in model.symbols.vocabulary.words for model in rescorer.expander.models[:2]]
    knows += ["zebra" in m.symbols["target"].vocabulary.words for m in rescorer.expander.models[2:]]
    assert knows == [False, True, True, True]
    scored = read_lines(work / results["systems"][-1]["translations"][0])
    assert Translator("system").translate(read_lines(raw_corpus / "test.de")) == scored


@pytest.mark.parametrize("has_pairs", [True, False])
def test_rescore_nbest_takes_it_with_or_without_pairs(monolingual, raw_corpus, tmp_path, has_pairs):
    files, used = monolingual
    options = dict(rescore_models="seq2seq", model_width=16, model_passes=1, rescore_samples=2)
    for split in ("dev", "test"):
        references = raw_corpus / f"{split}.en"
        write_lines(
            tmp_path / split,
            flawed_lists(line.replace("|||", "") for line in read_lines(references)),
        )
        options |= {f"{split}_nbest": str(tmp_path / split), f"{split}_reference": str(references)}
        options |= {f"{split}_source": str(raw_corpus / f"{split}.de")}
    if has_pairs:
        options |= dict(train_text=f"{raw_corpus}/train.en", train_source=f"{raw_corpus}/train.de")
    work = tmp_path / "work"
    results = run_here(RescoreNbest(**options, monolingual=files, work_dir=str(work), trials=100))
    models = Rescorer.load(work / results["rescorer"]).expander.models
    assert [model.traits.kind for model in models] == ["ngram", "seq2seq"][: 1 + has_pairs]
    assert "zebra" in models[0].symbols.vocabulary.words
    assert not has_pairs or "zebra" in models[1].symbols["target"].vocabulary.words
    text = lines_of(work, "ImportMonolingual-*/train")
    assert len(text) >= used and not any(map(str.isupper, text))
    assert results["dropped_from_training"] >= 4


def test_a_file_with_no_usable_line_is_named(build, raw_corpus, tmp_path):
    with pytest.raises(LopsideError, match=r"Each line of .*dev\.en is empty, too long, or in dev"):
        build(tmp_path, systems="original-msd", monolingual=str(raw_corpus / "dev.en"))
