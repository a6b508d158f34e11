import shutil

import pytest

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines


@pytest.fixture
def folder(files, tmp_path, lopside):
    """A small file of each kind that a command reads."""
    for name in ("de", "en", "links"):
        write_lines(tmp_path / name, read_lines(files / f"train.{name}")[:30])
    german = read_lines(tmp_path / "de")
    write_lines(tmp_path / "lists", (f"{k} ||| {s} ||| F0= 1 ||| 0" for k, s in enumerate(german)))
    shutil.copy(files / "model", tmp_path / "lop")
    (tmp_path / "matrix").write_text("2\n0 1\n2 0\n")
    (tmp_path / "weights").write_text("[weight]\nF0= 1\nTotal0= 1\n")
    (tmp_path / "table").write_text("Bäcker ||| baker ||| 0.5\n")
    (tmp_path / "moses.ini").write_text(
        "[feature]\nPhraseDictionaryMemory name=T num-features=1 path=table\nUnknownWordPenalty\n"
        "KENLM name=L path=lm.arpa\n[weight]\nT= 1\nL= 1\n[stack]\n5\n[distortion-limit]\n2\n"
    )
    lopside("oracle de links --format order -o orders")
    lopside("lm train ngram de -o lm")
    lopside("lm train ngram en -o lm.arpa")
    write_lines(tmp_path / "tags", (" ".join("O" for _ in line.split()) for line in german))
    for name in ("de", "links", "tags"):
        shutil.copy(tmp_path / name, tmp_path / f"{name}2")
    (tmp_path / "mix").write_text("Ngram0= 1\n")
    return tmp_path
