"""With no option, each command gives what the right options would have given."""

import json
import shutil
from pathlib import Path

import pytest

import lopside as api
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

CASES = Path(__file__).parents[2] / "reference/defaults"
TOKENISING = "--tokenize de --tokenize-target en"


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)


def scores(lopside, files):
    rows = json.loads(lopside(f"compare {files} --json"))["systems"]
    return [round(rows[0][metric]["score"], 2) for metric in ("bleu", "ter")]


@pytest.mark.parametrize(
    ("plain", "explicit"),
    [
        ("align raw.de raw.en", f"align raw.de raw.en {TOKENISING}"),
        ("align text-columns.csv --source-lang de --target-lang en", "align pairs.de pairs.en"),
        ("align odd-header.csv", "align pairs.de pairs.en"),
        ("align pairs.de blank-end.en", "align pairs.de pairs.en"),
        ("align cr.de pairs.en", "align pairs.de pairs.en"),
        ("align table.txt", "align pairs.de pairs.en"),
    ],
)
def test_the_text_shows_how_to_read_it(lopside, plain, explicit):
    assert lopside(plain) == lopside(explicit) != ""


def test_tokenising_can_be_turned_off(lopside):
    assert lopside("align raw.de raw.en --tokenize false") != lopside("align raw.de raw.en")


def test_a_reorderer_keeps_its_preparation(lopside):
    lopside("train raw.de raw.en -o raw.lop")
    lopside(f"train raw.de raw.en {TOKENISING} -o tok.lop")
    assert Path("raw.lop").read_bytes() == Path("tok.lop").read_bytes()
    orders = lopside("apply tok.lop --format order -i raw.de")
    assert orders == lopside("apply tok.lop --format order -i raw.de --tokenize de")
    assert len(orders.splitlines()[0].split()) == 12


def test_a_language_model_of_raw_text_has_its_words(lopside):
    lopside("lm train ngram raw.en -o raw.arpa")
    lopside("lm train ngram raw.en -o tok.arpa --tokenize en")
    assert Path("raw.arpa").read_text() == Path("tok.arpa").read_text()
    assert "\tapples\t" in Path("raw.arpa").read_text()
    assert lopside("order -m raw.arpa -i raw.en") == lopside(
        "order -m raw.arpa -i raw.en --tokenize en"
    )


@pytest.mark.parametrize(
    ("files", "options"),
    [("raw.de raw.en", f"{TOKENISING} --symmetrize intersect"), ("en-de.csv", "--source-lang de")],
)
def test_a_saved_aligner_reads_text_as_it_did(lopside, files, options):
    links = lopside(f"align {files} {options} --save-model a.lop")
    assert lopside(f"align {files} --model a.lop") == links and links.strip()


def test_marks_that_are_letters_stay_in_their_words(lopside, shared):
    folder = shared / "data/americas/hch"
    lopside(f"train {folder}/dev.hch {folder}/dev.es -o hch.lop")
    assert sorted(lopside("apply hch.lop -i plus.hch").splitlines()[0].split()) == [
        *(".", "ne+ka", "t+ri", "xeik+a")
    ]


@pytest.mark.parametrize("name", ["spellings.de", "cased.de"])
def test_any_moses_system_translates_each_spelling_alike(lopside, shared, name):
    lines = lopside(f"translate -f {shared}/data/moses-reference/moses.ini -i {name}").splitlines()
    assert len(set(lines)) == 1 and len(lines) == len(read_lines(Path(name)))
    assert not {"möglichkeit", "kommission"} & set(lines[0].lower().split())


def test_scores_are_sacrebleus_once_spellings_are_undone(lopside):
    assert scores(lopside, "ref.zh out.zh out.zh") == [71.22, 11.11]
    shutil.copy("ref.zh", "reference")
    assert scores(lopside, "reference out.zh out.zh") == [71.22, 11.11]
    assert scores(lopside, "unescaped.en escaped.en unescaped.en") == [100, 0]
    assert scores(lopside, "raw.en lower.en raw.en")[1] == 0
    write_lines(Path("first"), read_lines(Path("spellings.de"))[:1] * 5)
    assert scores(lopside, "first spellings.de first") == [100, 0]
    assert scores(lopside, "blank-end.en pairs.en pairs.en") == [100, 0]


def test_one_run_gives_p_but_no_star(lopside):
    for name in ("pairs", "weak"):
        write_lines(Path(name), read_lines(Path(f"{name}.en")) * 10)
    table, _, notes = lopside("compare pairs weak pairs").partition("\n\n")
    assert "0.0001" in table and "*" not in table and "two runs" in notes
    assert "*" in lopside("compare pairs weak,weak pairs,pairs").partition("\n\n")[0]


def test_weights_keep_how_they_were_tuned(lopside, shared):
    for split in ("dev", "test"):
        folder, names = (
            shared / "data/wmt22/de-en" / split,
            ("LT22", "Online-W", "PROMT", "Online-B"),
        )
        write_lines(Path(f"{split}.en"), read_lines(folder / "reference.en")[:150])
        for name in names:
            write_lines(Path(f"{name}.{split}"), read_lines(folder / f"systems/{name}.en")[:150])
        lopside(f"nbest pool {' '.join(f'{name}.{split}' for name in names)} -o {split}.pool")
    lopside("nbest tune dev.en --mbr --tokenize en --lowercase -i dev.pool -o w")
    rerank = "nbest rerank --weights w -i test.pool"
    assert lopside(rerank) == lopside(f"{rerank} --tokenize en --lowercase")
    assert "*" not in lopside("compare test.en LT22.test Online-W.test").partition("\n\n")[0]


def test_a_pool_finds_its_systems_in_any_order(lopside):
    lopside("nbest pool weak.en pairs.en -o pool")
    lopside("nbest tune pairs.en -i pool -o w")
    lopside("nbest pool pairs.en weak.en -o other")
    assert lopside("nbest rerank --weights w -i other") == Path("pairs.en").read_text()
    lopside("nbest pool raw.en lower.en -o strange")
    assert "weak, pairs, in that order" in lopside("nbest rerank --weights w -i strange", status=1)


def test_links_count_from_one_where_that_shows(lopside):
    assert "too few" in lopside("oracle stops.de one-based.links", status=1)
    expected = lopside("oracle stops.de one-based.links --one-based")
    assert lopside("oracle stops.de one-based.links --zero-based") != expected
    for name in ("stops.de", "one-based.links"):
        write_lines(Path(f"long-{name}"), read_lines(Path(name)) * 3)
    assert lopside("oracle long-stops.de long-one-based.links") == expected * 3
    by_lengths = lopside("oracle pairs.de one-based.links")
    assert by_lengths == lopside("oracle pairs.de one-based.links --one-based")


def test_new_hypotheses_have_their_lists_means(lopside):
    lopside("lm train ngram pairs.en -o lm.lop")
    new = lopside("nbest expand --bag list -m lm.lop -i small.nbest").splitlines()[2:]
    assert new and all("LM0= -9.5 TM0= -3.5 " in line and line.endswith("||| -6.5") for line in new)


def test_costs_are_never_taken_for_scores(lopside):
    rerank = "nbest rerank --weights total.weights -i costs.nbest"
    assert "cost or a score" in lopside(rerank, status=1)
    assert lopside(f"{rerank} --lone-score cost") == "the dog is asleep\nthe cat drank milk\n"


def test_init_prints_a_command_that_uses_its_file(run, tmp_path):
    printed = run("lopside", *["init", "pairs", "de", "en", "-o", "other.cfg"], cwd=tmp_path).stderr
    assert "LUIGI_CONFIG_PATH=other.cfg luigi --module pipeline FullExperiment" in printed


def test_every_model_has_the_large_preset(lopside):
    lopside("lm train nplm pairs.en --passes 1 --preset large -o n.lop")
    trainer = api.load_word_model("n.lop").trainer
    assert trainer.width > 256 and trainer.budget == 20_000_000


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("lm train bag2seq pairs.en --no-tied", "--no-tied"),
        ("lm train bag2seq pairs.en --embedding 32", "--embedding"),
        ("lm train rnnlm pairs.en --lookahead 1", "--lookahead"),
        ("lm train rnnlm pairs.en --softmax full --noise 5", "--noise"),
        ("lm train ngram pairs.en --width 8", "--width"),
        ("lm train ngram pairs.en --preset large", "preset"),
        ("align pairs.de pairs.en --aligner-layers 2", "--aligner-layers"),
        ("train pairs.de pairs.en --encoder-layers 2", "--encoder-layers"),
        ("train pairs.de pairs.en --links one-based.links --symmetrize union", "--symmetrize"),
        ("nbest expand -m lm.lop -i small.nbest --bag hypothesis --drafts 2", "--drafts"),
        ("nbest expand -m lm.lop -i small.nbest --bag list --top 1", "--top"),
        ("nbest tune pairs.en -i small.nbest --restarts 3", "--restarts"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused_by_name(lopside, line, name):
    assert name in lopside(f"{line} -o out", status=1)


@pytest.mark.parametrize("options", [{"bag": "list"}, {"weights": {"Ngram0": (1.0,)}}])
def test_python_asks_for_expand(tmp_path, options):
    model = api.train_word_model("ngram", ["a b"])
    with pytest.raises(api.LopsideError, match="expand"):
        api.rescore(tmp_path / "small.nbest", tmp_path / "out", [model], **options)
