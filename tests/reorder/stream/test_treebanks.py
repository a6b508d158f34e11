from itertools import permutations
from pathlib import Path

import conllu
import numpy as np
import pytest

from mtcore.formats.treebank import read_trees
from mtcore.io.writing import write_lines
from reorder.lop.problem import Problem
from reorder.reorderer import Reorderer
from reorder.stream.tree_orders import TreeOrders

CASE = Path(__file__).parents[2] / "reference/cases/sentences.conllu"
GAPPED = """# text = Er mag Tee, sie Milch
# a comment
1 Er er PRON _ _ 2 nsubj 2:nsubj _
2 mag mögen VERB _ _ 0 root 0:root _
3 Tee Tee NOUN _ _ 2 obj 2:obj SpaceAfter=No
4 , , PUNCT _ _ 5 punct 5.1:punct _
5 sie sie PRON _ _ 2 conj 2:conj:und|5.1:nsubj _
5.1 mag mögen VERB _ _ _ _ 2:conj CopyOf=2
6 Milch Milch NOUN _ _ 5 orphan 5.1:obj _"""


def as_conllu(text):
    return [line if line[0] == "#" else line.replace(" ", "\t") for line in text.splitlines()]


def dependencies(sentence):
    """By old IDs, as another library reads them."""
    rows = [row for row in sentence if "-" not in str(row["id"])]
    spelt = {row["id"]: conllu.serializer.serialize_field(row["id"]) for row in rows}
    old = {row["id"]: (row["misc"] or {}).get("OldId", spelt[row["id"]]) for row in rows}
    return {
        old[row["id"]]: (
            *(row[name] for name in ("form", "lemma", "upos", "feats", "deprel")),
            old.get(row["head"]),
            {(label, old.get(head)) for label, head in row["deps"] or ()},
        )
        for row in rows
    }


def check(before, after):
    """Returns whether anything moved."""
    assert dependencies(after) == dependencies(before)
    words = [row for row in after if isinstance(row["id"], int)]
    assert [row["id"] for row in words] == list(range(1, len(words) + 1))

    def multiwords(sentence):
        spans = (row for row in sentence if "-" in str(row["id"]))
        forms = {row["id"]: row["form"] for row in sentence}
        return sorted(
            (r["form"], [forms[k] for k in range(r["id"][0], r["id"][2] + 1)]) for r in spans
        )

    assert multiwords(after) == multiwords(before)
    assert sorted(after.metadata["text"].replace(" ", "")) == sorted(
        before.metadata["text"].replace(" ", "")
    )
    return [row["form"] for row in after] != [row["form"] for row in before]


def is_projective(heads, order):
    place = {word: k for k, word in enumerate(order)} | {-1: -1}
    arcs = [sorted((place[word], place[head])) for word, head in enumerate(heads)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


def test_everything_follows_the_words():
    (tree,) = read_trees(as_conllu(GAPPED), "gapped")
    assert tree.lines([2, 3, 1, 0, 5, 4]) == [
        *as_conllu(
            """# text = Tee, mag Er Milch sie
# a comment
1 Tee Tee NOUN _ _ 3 obj 3:obj SpaceAfter=No|OldId=3
2 , , PUNCT _ _ 6 punct 6.1:punct OldId=4
3 mag mögen VERB _ _ 0 root 0:root OldId=2
4 Er er PRON _ _ 3 nsubj 3:nsubj OldId=1
5 Milch Milch NOUN _ _ 6 orphan 6.1:obj OldId=6
6 sie sie PRON _ _ 3 conj 3:conj:und|6.1:nsubj OldId=5
6.1 mag mögen VERB _ _ _ _ 3:conj CopyOf=3|OldId=5.1"""
        ),
        "",
    ]
    (before,) = conllu.parse("\n".join(as_conllu(GAPPED)))
    for order in list(permutations(range(6)))[::7]:
        check(before, conllu.parse("\n".join(tree.lines(order)))[0])


def test_random_trees_keep_their_tokens_whole_and_their_subtrees_too(random):
    moved = 0
    for _ in range(300):
        size, heads = random.integers(2, 9), {}
        for word in map(int, random.permutation(size)):
            heads[word] = random.choice(list(heads)) if heads else -1
        rows = [
            f"{w + 1} w _ X _ _ {heads[w] + 1} {random.choice(['obj', 'conj'])} _ _"
            for w in range(size)
        ]
        tied = random.integers(size - 1)
        rows.insert(tied, f"{tied + 1}-{tied + 2} ww" + " _" * 8)
        (tree,) = read_trees(as_conllu("\n".join(rows)), "random")
        matrix = np.triu(random.normal(size=(size, size)), 1).astype(np.float32)
        search = TreeOrders(tree, Problem(matrix, np.zeros((0, 0), np.float32)), 3)
        free, whole = search.free(), search.by_subtrees()
        was_projective = is_projective(tree.heads, range(size))
        for order in (free, whole) if was_projective else (free,):
            for word, row in enumerate(tree.words):
                if row.deprel == "conj" and 0 <= heads[word] < word:
                    assert order.index(heads[word]) < order.index(word)
        for order in (free, whole):
            assert sorted(order) == list(range(size))
            assert order.index(tied + 1) == order.index(tied) + 1
        assert is_projective(tree.heads, whole) or not was_projective
        moved += whole != sorted(whole)
    assert moved > 150


@pytest.mark.parametrize("flag", ["", "--projective"])
def test_apply_writes_a_tree_in_the_models_order(lopside, files, flag):
    (after,) = conllu.parse(lopside(f"apply {files}/model -i {CASE} {flag}"))
    check(conllu.parse(CASE.read_text())[0], after)
    order = lopside(f"apply {files}/model -i {CASE} {flag} --format order").split()
    assert [int(row["misc"]["OldId"]) - 1 for row in after if row["misc"]] == list(map(int, order))


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["", "--projective"])
def test_a_real_treebank_keeps_every_dependency(lopside, files, shared, flag):
    (path,) = (shared / "data/ud").glob("*.conllu")
    written = conllu.parse(lopside(f"apply {files}/model -i {path} {flag}"))
    assert sum(map(check, conllu.parse(path.read_text()), written)) > 50 and len(written) == 300


def test_train_reads_a_treebank_and_its_tags(lopside, corpus, files, tmp_path):
    def tree(words):
        tags = ("NOUN" if word.istitle() else "X" for word in words)
        rows = enumerate(zip(words, tags, strict=True), 1)
        return [*(f"{k}\t{word}\t_\t{tag}" + "\t_" * 6 for k, (word, tag) in rows), ""]

    write_lines(tmp_path / "de.conllu", (row for words in corpus[0] for row in tree(words)))
    lopside(f"train de.conllu {files}/train.en --links {files}/train.links --tags de.conllu -o lop")
    model, tags = (
        Reorderer.load("lop"),
        [["NOUN" if w.istitle() else "X" for w in s] for s in corpus[0]],
    )
    expected = [" ".join(map(str, order)) for order in model.orders(corpus[0], tags).rows()]
    assert lopside("apply lop -i de.conllu --format order").splitlines() == expected
    plain = lopside(f"apply lop -i {files}/train.de --tags de.conllu --format order")
    assert plain.splitlines() == expected
    assert "line 1: the heads" in lopside("apply lop -i de.conllu --projective", status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t6\taux", "\t9\taux", "line 4: the sentence has no word '9'"),
        ("5\tHafen", "8\tHafen", "line 8: ID 8 follows word 4"),
        ("\tpunct\t", " punct\t", "line 10: expected CoNLL-U"),
    ],
)
def test_a_broken_tree_is_refused_with_its_line(lopside, files, tmp_path, old, new, message):
    (tmp_path / "bad").write_text(CASE.read_text().replace(old, new))
    assert message in lopside(f"apply {files}/model -i bad", status=1)


def test_positions_keep_the_words_in_place(lopside, files):
    apply = f"apply {files}/model -i {files}/train.de --format"
    forms = (lopside(f"{apply} {form}").splitlines() for form in ("positions", "text"))
    for line, marked, moved in zip(
        (files / "train.de").read_text().splitlines(), *forms, strict=True
    ):
        words, places = zip(*(token.rsplit("|", 1) for token in marked.split()), strict=True)
        assert " ".join(words) == line
        assert tuple(moved.split()[int(place)] for place in places) == words
        assert len(set(places)) == len(words)
