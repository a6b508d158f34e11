import sys
from pathlib import Path

import pytest

from mtcore.align.aligner_protocol import align
from mtcore.align.builtin_aligner import BuiltinAligner
from mtcore.align.hmm_aligner import HmmAligner
from mtcore.align.symmetrize import HEURISTICS, symmetrize
from mtcore.errors import LopsideError
from mtcore.formats.links import format_links, parse_links, read_links
from mtcore.io.reading import read_lines
from mtcore.text.tokens import read_sentences
from mtcore.text.vocabulary import encode
from mtcore.variants import Job
from third_party.aligners.eflomal import Eflomal
from third_party.aligners.fast_align import FastAlign


def link_set(links):
    return {(sentence, i, j) for sentence, row in enumerate(links.rows()) for i, j in row}


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_symmetrisation_equals_atools(reference, heuristic):
    both = read_links(reference / "forward.links"), read_links(reference / "reverse.links")
    lines = list(format_links(symmetrize(*both, heuristic)))
    assert lines == read_lines(reference / f"{heuristic}.links")


def test_each_heuristic_on_a_small_case():
    forward, reverse = parse_links(["0-0 0-1 3-3 0-5"], "f"), parse_links(["0-0"], "r")
    assert {
        name: next(format_links(symmetrize(forward, reverse, name))) for name in HEURISTICS
    } == {
        "intersect": "0-0",
        "union": "0-0 0-1 0-5 3-3",
        "grow-diag": "0-0 0-1",
        "grow-diag-final": "0-0 0-1 0-5 3-3",
        "grow-diag-final-and": "0-0 0-1 3-3",
    }


def test_the_builtin_aligner_agrees_with_fast_align(reference):
    sides = [encode(read_sentences(reference / f"train.{side}"))[0] for side in ("de", "en")]
    for links, name in zip(
        BuiltinAligner().align(*sides, Job(Path())), ("forward", "reverse"), strict=True
    ):
        ours, theirs = link_set(links), link_set(read_links(reference / f"{name}.links"))
        assert 2 * len(ours & theirs) / (len(ours) + len(theirs)) >= 0.95


@pytest.mark.parametrize("aligner", [HmmAligner(), BuiltinAligner(), Eflomal()], ids=repr)
def test_an_aligner_finds_a_shuffled_dictionary_despite_empty_sides(aligner, random):
    source = [[f"w{word}" for word in random.choice(30, 5, replace=False)] for _ in range(300)]
    target = [[word.upper() for word in (a, c, b, d, e)] for a, b, c, d, e in source]
    source[3], target[5] = [], []
    lines = list(format_links(align(source, target, aligner, 2)))
    assert lines[3] == lines[5] == ""
    assert lines.count("0-0 1-2 2-1 3-3 4-4") > 290


@pytest.mark.slow
def test_eflomal_follows_its_seed(corpus):
    first, again, other = (
        link_set(align(corpus[0][:100], corpus[1][:100], Eflomal(seed=seed), 2))
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_fast_align_that_exits_0_with_no_links_is_caught(tmp_path, monkeypatch):
    program = tmp_path / "fast_align"
    program.write_text("#!/bin/sh\necho 'Error in line 1' >&2\necho\n")
    program.chmod(0o755)
    monkeypatch.setenv("FAST_ALIGN", str(program))
    with pytest.raises(LopsideError, match=r"(?s)gave 0 links.*Error in line 1"):
        align([["a"]], [["b"]], FastAlign())


def test_eflomal_does_not_run_a_users_module(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tokenize.py").write_text("raise SystemExit('the tokeniser of the user')")
    assert len(align(corpus[0][:20], corpus[1][:20], Eflomal()).values)


def test_fast_align_runs_on_one_thread_so_that_it_repeats(tmp_path, monkeypatch):
    program = tmp_path / "fast_align"
    program.write_text('#!/bin/sh\n[ "$OMP_NUM_THREADS" = 1 ] && echo 0-0\n')
    program.chmod(0o755)
    monkeypatch.setenv("FAST_ALIGN", str(program))
    assert link_set(align([["a"]], [["b"]], FastAlign(), threads=4)) == {(0, 0, 0)}


def test_eflomal_says_when_its_library_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "thot", None)
    with pytest.raises(LopsideError, match="pip install 'sil-thot"):
        Eflomal().check()
