"""Feed our parsers damaged files. Each must give a result or a `LopsideError`.

`test_fuzzing.py` runs this with Numba's bounds checks on. Usage: fuzz.py FOLDER ROUNDS
"""

import json
import logging
import random
import sys
from pathlib import Path

import numpy as np

from mtcore.engine.ngram.arpa import load_arpa
from mtcore.errors import LopsideError
from mtcore.formats.links import check_links, parse_links, read_links, read_user_links
from mtcore.formats.moses_ini import read_ini
from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.phrase_table import read_table
from mtcore.formats.treebank import read_trees
from mtcore.io.reading import read_lines
from mtcore.kernels.hashing import SEED, build_index, hash_span, mix
from mtcore.protection.glossary import Glossary
from reorder.lop.matrix_files import read_matrix
from reorder.lop.problem import Problem
from reorder.oracle import oracle_orders
from reorder.reorderer import Reorderer
from reorder.stream.tree_orders import TreeOrders
from rescoring.lists.feature_matrix import Table
from rescoring.models.model_files import load_model
from tests.helpers import read_bitext, read_translations
from tests.mtcore.formats.test_translators_files import TEXTS

WORDS = ["a", "b", "c", "a"]
MODELS = Path(__file__).parents[2] / "compatibility/format_1/models"
SCRAPS = [
    *(b"", b" ", b"\n", b"\r", b"\t", b"\0", b"\xff", b"|||", b"-", b"=", b".", b"e", b"0", b"-1"),
    *(b"9" * 30, b"1e999", b"nan", b"-inf", b"\\", b"[", b"{", b'"', b"null", b"[]", "²".encode()),
]
ARPA = """\\data\\\nngram 1=4\nngram 2=2\nngram 3=1\n\n\\1-grams:\n-1 <s> -0.5\n-1 </s>\n-0.5 a -0.1
-0.7 b -0.2\n\n\\2-grams:\n-0.2 <s> a -0.3\n-0.1 a b\n\n\\3-grams:\n-0.1 <s> a b\n\n\\end\\\n"""
INI = """[feature]\nPhraseDictionaryMemory name=T num-features=2 table-limit=5 path=given
KENLM name=L factor=0 path=given\n[weight]\nT= 1 2\nL= 1\n[stack]\n10\n[distortion-limit]\n6\n"""


def links(path):
    given = read_links(path)
    check_links(given, path, "text", [WORDS] * 2)
    oracle_orders(np.array([4, 4]), given, "neighbour")


def user_links(path):
    parse_links(read_user_links(path), path)


def lists(path):
    entries = list(read_nbest(path))
    for one in (one for own in entries for one in own):
        str(one.with_tokens(WORDS, {}).with_features({"New0": [1]})).encode()
    Table.of(entries)


def arpa(path):
    model = load_arpa(path)
    model.score(model.vocabulary.encode([WORDS, ["b", "b", "<s>"]]))


def table(path):
    wanted = mix(SEED, hash_span(np.frombuffer(bytearray(b"a"), np.uint8), 0, 1))
    read_table(path, build_index(np.array([wanted])), 2)


def corpus(path):
    source, target = read_bitext(path, None, languages=("de", "en"))
    assert len(source) == len(target) and not any("\n" in line for line in source + target)


def treebank(path):
    for tree in read_trees(read_lines(path), path):
        problem = Problem(np.triu(-np.ones((len(tree.words),) * 2, "f"), 1), np.zeros((0, 0), "f"))
        tree.lines(TreeOrders(tree, problem, 1).free())


def case(name):
    return (Path(__file__).parents[2] / "reference/cases" / name).read_bytes()


SAMPLES = {
    **{name: (lists, case(name)) for name in ("fairseq.out", "cdec.nbest", "nematus.nbest")},
    **{name: (corpus, case(name)) for name in ("pairs.tmx", "pairs.jsonl", "pairs.A3.final")},
    **{name: (corpus, case(name)) for name in ("pairs-spreadsheet.tsv", "reference.xml")},
    **{name: (corpus, text.encode()) for name, text in TEXTS.items()},
    "Sockeye": (lists, b'{"sentence_id": 1, "translations": ["a", "b"], "scores": [[1], [2]]}\n'),
    "NAACL": (user_links, b"7 1 1\n7 2 3 P\n9 1 1 S 0.5\n"),
    "links with ids": (user_links, b"0\t0-0 1-2\n1\t2-1 3p3\n"),
    "CoNLL-U Plus": (treebank, b"# global.columns = ID FORM HEAD X\n1\ta\t2\t_\n2\tb\t0\t_\n"),
    "glossary": (lambda path: Glossary.of(path, ("de", "en")), b"de\ten\na b\tc\nd\te\n"),
    "SGML": (lambda path: read_translations([path]), case("reference.sgm")),
    "CSV": (read_matrix, case("blank-cells.csv")),
    "CoNLL-U": (treebank, case("sentences.conllu")),
    "links": (links, b"0-0 1-2 3?1\n2-1 3p3\n"),
    "n-best": (lists, b"0 ||| a b ||| d: 0 -1 LM0= -2 x_y= 1 ||| -3 ||| 0=0\n1||| c ||| LM0= 1\n"),
    "JSON lines": (lists, b'{"id": 0, "text": "a", "score": -1, "features": {"F": [1, 2]}}\n'),
    "ARPA": (arpa, ARPA.encode()),
    "table": (table, b"a ||| x y ||| 0.5 1e-3 ||| 0-0\nb ||| z ||| 1 1\na ||| z ||| 1 0\n"),
    "moses.ini": (read_ini, INI.encode()),
    "matrix": (read_matrix, b"3\n0 1 2\n3 0 4.5\n6 -7 0\n"),
    "reorderer": (Reorderer.load, (MODELS / "linear.lop").read_bytes()),
    "word model": (load_model, (MODELS / "ngram.lop").read_bytes()),
}


def damage(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(min(len(data), chance.choice([600, 1 << 30])) + 1)
        end = start + chance.choice([0, 0, 1, 1, 2, 9, 1 << 30])
        source = chance.randrange(len(data) + 1)
        scrap = chance.choice([*SCRAPS, *[data[source : source + chance.randrange(20)]] * 8])
        data = data[:start] + scrap + data[end:]
    return data


def main(folder, rounds):
    logging.disable()
    path, chance, accepted = Path(folder, "given"), random.Random(1), {}
    for name, (parse, sample) in SAMPLES.items():
        accepted[name] = 0
        for number in range(rounds):
            path.write_bytes(data := damage(sample, chance) if number else sample)
            try:
                parse(path)
                accepted[name] += 1
            except LopsideError:
                assert number, f"the {name} sample itself is refused"
            except Exception as error:
                error.add_note(f"{name}: {data[:1000]!r}")
                raise
    print(json.dumps(accepted))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
