from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from mtcore.engine import engine_protocol as engine
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.phrases.train_tables import train_tables
from mtcore.formats.links import parse_links
from mtcore.io.reading import read_lines
from mtcore.variants import Job


def rows(path):
    return {
        tuple(fields[:2]): fields[2:]
        for fields in (line.split(" ||| ") for line in read_lines(path))
    }


def plain_extraction(source, target, links):
    spans = (combinations(range(len(side) + 1), 2) for side in (source, target))
    for (a, b), (c, d) in product(*spans):
        sides = [(a <= i < b, c <= j < d) for i, j in links]
        if b - a <= 7 and d - c <= 7 and (True, True) in sides and all(x == y for x, y in sides):
            yield " ".join(source[a:b]), " ".join(target[c:d])


@pytest.mark.parametrize("name", [engine.PHRASE_TABLE, engine.REORDERING_TABLE])
def test_tables_equal_those_of_moses(reference, tmp_path, name):
    names = "train.de", "train.en", "grow-diag-final-and.links"
    BuiltinEngine(prune=False).train_tables(
        engine.AlignedFiles(*(reference / n for n in names)), True, Job(tmp_path)
    )
    ours, theirs = rows(tmp_path / name), rows(reference / name)
    assert {key: row[1:] for key, row in ours.items()} == {
        key: row[1:] for key, row in theirs.items()
    }
    scores = [np.array([table[key][0].split() for key in ours], float) for table in (ours, theirs)]
    np.testing.assert_allclose(*scores, rtol=1e-4)


def test_counts_equal_brute_force(random, tmp_path):
    source, target = (
        [random.choice(list("abc"), random.integers(1, 11)).tolist() for _ in range(60)]
        for _ in "fe"
    )
    lines = [
        " ".join(
            f"{i}-{j}" for i, j in product(range(len(f)), range(len(e))) if random.random() < 0.12
        )
        for f, e in zip(source, target, strict=True)
    ]
    links = parse_links(lines, "links")
    train_tables(source, target, links, tmp_path / "table.gz", None)
    found = {key: int(row[2].split()[2]) for key, row in rows(tmp_path / "table.gz").items()}
    triples = zip(source, target, links.rows(), strict=True)
    assert found == Counter(pair for triple in triples for pair in plain_extraction(*triple))


def test_the_budget_and_the_threads_change_nothing(corpus, tmp_path):
    train_tables(*corpus, tmp_path / "roomy.gz", None, prune=True)
    train_tables(*corpus, tmp_path / "tight.gz", None, memory_mb=4, threads=3, prune=True)
    assert read_lines(tmp_path / "roomy.gz") == read_lines(tmp_path / "tight.gz")
    assert len(list(tmp_path.iterdir())) == 4  # each has its binary copy, and nothing else is left


@pytest.mark.parametrize(("most", "kept"), [(None, 40), (7, 7)])
def test_a_small_table_keeps_many_translations_unless_told(tmp_path, most, kept):
    target = [[f"word{letter}"] for letter in map(chr, range(0x3B1, 0x3B1 + 40))]
    links = parse_links(["0-0"] * 40, "links")
    path = tmp_path / "table.gz"
    train_tables([["der"]] * 40, target, links, path, None, prune=True, most_translations=most)
    assert len(read_lines(path)) == kept
