from dataclasses import replace
from itertools import chain, pairwise, repeat
from unittest.mock import Mock

import numpy as np
import pytest

from mtcore.engine import engine_protocol as engine
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.decoder import tuning_loop
from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.decoder.decoder_models import DecoderModels
from mtcore.engine.decoder.search_limits import quickest
from mtcore.engine.ngram.arpa import load_arpa, write_arpa
from mtcore.engine.ngram.automaton import ARC, STATE, Automaton, NgramModel, advance
from mtcore.engine.ngram.kneser_ney import estimate
from mtcore.errors import LopsideError
from mtcore.formats.moses_ini import LINEAR_ORDERING, START_WEIGHTS, System, read_ini, write_ini
from mtcore.formats.nbest_files import read_nbest
from mtcore.kernels.callbacks import StepCallback
from mtcore.text.tokens import read_sentences
from mtcore.variants import Job

PAIRS = [("a", "x"), ("a", "y z"), ("b", "y"), ("c", "z"), ("a b", "w"), ("b c", "x y"), ("c", "x")]


@pytest.fixture
def toy(tmp_path, random):
    """A system with random scores, and each pair's ten log-probabilities."""
    scores = dict(zip(PAIRS, random.uniform(0.05, 1, (len(PAIRS), 10)), strict=True))
    for name, columns in (("phrases", slice(4)), ("orientations", slice(4, 10))):
        lines = (
            f"{f} ||| {e} ||| {' '.join(map(str, row[columns]))}\n"
            for (f, e), row in scores.items()
        )
        (tmp_path / name).write_text("".join(lines))
    write_arpa(tmp_path / "lm", *estimate(random.choice(list("wxyz"), (30, 5)).tolist(), 3))
    files = (tmp_path / name for name in ("phrases", "lm", "orientations"))
    return System(*files, START_WEIGHTS), {pair: np.log(row) for pair, row in scores.items()}


def derivations(words, limit, covered=frozenset(), last=0):
    """Every list of (start, end, pair) that Moses' distortion limit allows."""
    if len(covered) == len(words):
        yield []
    gap = min(set(range(len(words) + 1)) - covered)
    for start in range(len(words)):
        for pair in PAIRS:
            end = start + len(pair[0].split())
            span = set(range(start, end))
            fits = words[start:end] == pair[0].split() and not span & covered
            if fits and abs(start - last) <= limit and (start == gap or end - gap <= limit):
                for rest in derivations(words, limit, covered | span, end):
                    yield [(start, end, pair), *rest]


def plain_score(steps, scores, weights, models, matrix):
    words = [word for *_, pair in steps for word in pair[1].split()]
    values = {name: np.zeros(len(value)) for name, value in weights.items()}
    for (before, last, previous), (start, end, pair) in pairwise([(0, 0, None), *steps]):
        turn = 0 if start == last else 1 if end == before else 2
        values["TranslationModel0"] += scores[pair][:4]
        values["Distortion0"] -= abs(start - last)
        values["LexicalReordering0"][turn] += scores[pair][4 + turn]
        values["LexicalReordering0"][3 + turn] += scores[previous][7 + turn] if previous else 0
    order = [word for start, end, _ in steps for word in range(start, end)]
    values[LINEAR_ORDERING] -= sum(
        matrix[b, a] for k, a in enumerate(order) for b in order[k:] if b < a
    )
    for name, model in models.items():
        values[name] += model.score(model.vocabulary.encode([words]))
    values["WordPenalty0"] -= len(words)
    values["PhrasePenalty0"] += len(steps)
    return " ".join(words), sum(values[name] @ weights[name] for name in weights)


@pytest.mark.parametrize(("limit", "has_second"), [(0, 0), (2, 0), (3, 0), (6, 0), (0, 1), (3, 1)])
def test_nbest_lists_equal_brute_force(toy, random, tmp_path, limit, has_second):
    system, scores = toy
    if has_second:  # of a higher order, and with a word that it does not know
        write_arpa(tmp_path / "more", *estimate(random.choice(list("zyx"), (90, 6)).tolist(), 4))
        weights = system.weights | {"LM1": (0.2,)}
        write_ini(
            replace(system, weights=weights, second_model=tmp_path / "more"), tmp_path / "ini"
        )
        system = read_ini(tmp_path / "ini")
    sizes = {name: len(value) for name, value in system.weights.items()} | {LINEAR_ORDERING: 1}
    weights = {name: tuple(random.uniform(-0.3, 1, size)) for name, size in sizes.items()}
    system = replace(system, weights=weights, distortion_limit=limit, stack_size=2000)
    system = replace(system, early_distortion=limit != 2)
    sentences = random.choice(list("abc"), (4, 5)).tolist()
    matrices = np.triu(random.normal(size=(4, 1, 5, 5)), 1)
    models = {name: load_arpa(path) for name, path in system.language_models.items()}
    assert len(models) == 1 + has_second
    lists = Decoder(system, sentences, 2, matrices).nbest(8)
    for words, (matrix,), found in zip(sentences, matrices, lists, strict=True):
        every = (
            plain_score(steps, scores, weights, models, matrix)
            for steps in derivations(words, limit)
        )
        best = dict(sorted(every, key=lambda item: item[1]))
        assert [one.total for one in found] == pytest.approx(
            sorted(best.values())[::-1][:8], abs=1e-3
        )
        assert [one.total for one in found] == pytest.approx(
            [best[" ".join(one.tokens)] for one in found], abs=1e-3
        )


def test_empty_unknown_and_very_long_lines_each_get_their_line(toy, caplog):
    system = replace(toy[0], pop_limit=20)
    empty, unknown, long = (
        one[0] for one in Decoder(system, [[], ["b", "Ω"], ["b"] * 600]).nbest(2)
    )
    assert (empty.tokens, sorted(unknown.tokens), long.tokens) == ([], ["y", "Ω"], ["y"] * 600)
    assert unknown.total < -90
    assert "in pieces" in caplog.text
    assert list(Decoder(system, []).nbest()) == []


def test_translations_and_features_are_those_of_moses(reference):
    decoder = Decoder(read_ini(reference / "moses.ini"), read_sentences(reference / "test.de"))
    same = 0
    for (ours,), (theirs, *_) in zip(
        decoder.nbest(), read_nbest(reference / "test.nbest"), strict=True
    ):
        close = all(np.allclose(ours.features[k], v, atol=1e-3) for k, v in theirs.features.items())
        same += ours.tokens == theirs.tokens and close and abs(ours.total - theirs.total) < 1e-2
    assert same >= 95


@pytest.mark.parametrize("optimiser", ["mert", "mira"])
def test_tuning_learns_to_give_the_reference(toy, tmp_path, optimiser):
    (tmp_path / "source").write_text("a a a a\n" * 20 + "a a a a a\n" * 20)
    system = replace(toy[0], weights=toy[0].weights | {"WordPenalty0": (1.0,)})
    decoder = Decoder(system, read_sentences(tmp_path / "source"))
    assert next(decoder.nbest())[0].tokens == ["x"] * 4
    (tmp_path / "reference").write_text(("y z " * 4 + "\n") * 20 + ("y z " * 5 + "\n") * 20)
    dev = engine.Source(tmp_path / "source"), [tmp_path / "reference"]
    decoder.system = replace(
        system, weights=BuiltinEngine().tune(system, *dev, engine.Tuning(optimiser), Job(tmp_path))
    )
    assert next(decoder.nbest())[0].tokens == ["y", "z"] * 4


@pytest.mark.parametrize(("patience", "gain", "rounds"), [(2, 1, 5), (0, 1, 8), (2, 0, 8)])
def test_tuning_ends_when_dev_stops_rising_but_not_before_it_has_risen(
    toy, monkeypatch, patience, gain, rounds
):
    scores = chain([10, 10], repeat(10 + gain))
    monkeypatch.setattr(tuning_loop.Objective, "score", lambda *_: next(scores))
    decoder = Decoder(toy[0], [["a"] * 4])
    decoder.decode = Mock(wraps=decoder.decode)
    monkeypatch.setattr(tuning_loop, "mira_step", lambda candidates, start, *_: start)
    monkeypatch.setattr(tuning_loop.Candidates, "merit", lambda *_: 200)  # it promises ever more
    tuning_loop.tune(decoder, [[["x"] * 4]], engine.Tuning(iterations=7, patience=patience), 1)
    assert decoder.decode.call_count == rounds


def test_a_collapse_is_not_pooled_and_its_step_is_taken_again_shorter(toy, monkeypatch):
    """The optimiser turns a penalty for words into a bonus, so that `a` becomes `y z`."""
    decoder = Decoder(
        replace(toy[0], weights=toy[0].weights | {"WordPenalty0": (9.0,)}), [["a"] * 4]
    )
    decoder.decode, mira = (
        Mock(wraps=decoder.decode),
        Mock(wraps=lambda _, start, *rest: -start / np.abs(start).sum()),
    )
    monkeypatch.setattr(tuning_loop, "mira_step", mira)
    tuning_loop.tune(decoder, [[["x"] * 4]], engine.Tuning(iterations=2, nbest=1), 1)
    column = decoder.columns("WordPenalty0")
    tried = [call.args[0][column].item() for call in decoder.decode.call_args_list]
    assert tried[1] < 0 < tried[2] < tried[0]
    assert mira.call_args.args[0].statistics[:, 0].max() == 4  # the length of a hypothesis


@pytest.mark.parametrize(("lines", "pop_limit"), [(100, 400), (4000, 40)])
def test_only_a_large_dev_set_narrows_the_search(toy, lines, pop_limit):
    decoder = Decoder(replace(toy[0], pop_limit=400), [["b"] * 4] * lines)
    assert quickest(decoder, [[["y"] * 4] * lines], "bleu").pop_limit == pop_limit


def test_an_ini_can_be_written_and_read_back(toy, tmp_path):
    system = replace(toy[0], distortion_limit=0, pop_limit=400, table_limit=5)
    write_ini(system, tmp_path / "moses.ini")
    assert read_ini(tmp_path / "moses.ini") == system


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[feature]", "[feature]\nOpSequenceModel path=x", "no feature OpSequenceModel"),
        ("[feature]", "[feature]\nKENLM path=lm\nKENLM path=lm", "no third KENLM"),
        ("[feature]", "[feature]\nDistortion", "no second Distortion"),
        ("wbe-msd", "hier-mslr", "type=hier-mslr"),
        ("[stack]", "[xml-input]\nexclusive\n[stack]", r"no \[xml-input\]"),
        ("[input-factors]\n0", "[input-factors]\n0\n1", r"line 3: .*\[input-factors\] 1"),
        ("LM0= 0.5", "LM0= 0.5 1", "LM0 has 2 weights"),
        ("path=lm", "path=gone", "no file at 'gone'"),
    ],
)
def test_what_the_decoder_lacks_is_refused_by_name(toy, tmp_path, old, new, message):
    write_ini(toy[0], ini := tmp_path / "moses.ini")
    ini.write_text(ini.read_text().replace(old, new))
    with pytest.raises(LopsideError, match=message):
        read_ini(ini)


@pytest.mark.parametrize("line", ["a ||| x ||| 1 1 1", "a ||| x ||| 1 1 1 1 1", "a ||| x", "a x"])
def test_a_bad_table_line_is_named(toy, line):
    toy[0].phrase_table.write_text(f"b ||| y ||| 1 1 1 1\n{line}\n")
    with pytest.raises(LopsideError, match="phrases, line 2"):
        Decoder(toy[0], [["a"]])


def test_a_kenlm_binary_translates_as_its_arpa_file_does(reference, lopside, tmp_path):
    pytest.importorskip("kenlm", reason="needs the kenlm extra")
    ini = (reference / "moses.ini").read_text().replace("path=", f"path={reference}/")
    (tmp_path / "binary.ini").write_text(ini.replace("lm.arpa.gz", "lm.kenlm.bin"))
    assert "lm.kenlm.bin" in (tmp_path / "binary.ini").read_text()
    command = f"translate -i {reference}/test.de --pop-limit 100 -f"
    plain, binary = (
        lopside(f"{command} {ini}").splitlines() for ini in (reference / "moses.ini", "binary.ini")
    )
    assert sum(map(str.__eq__, plain, binary)) >= 98


def test_a_callback_can_stand_in_for_the_language_model(toy):
    """As KenLM does, which may not be installed."""
    system, sentences = toy[0], [list("abca"), list("cab")]
    model = load_arpa(system.language_model)
    callback = StepCallback(lambda state, word: advance(model.automaton, state, word))
    empty = Automaton(np.zeros(1, ARC), np.zeros(1, STATE), callback.address)
    models = DecoderModels.of(system, lambda _: NgramModel(model.vocabulary, empty))
    system = replace(system, weights={k: v for k, v in system.weights.items() if "Linear" not in k})
    expected = list(Decoder(system, sentences).nbest(5))
    assert list(Decoder(system, sentences, 2, models=models).nbest(5)) == expected
