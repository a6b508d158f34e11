"""Record what the real tools make of generated text. From the repository's root:

    MOSES_ROOT=... FAST_ALIGN=... python -m tests.reference.record [SCORE_ORDER]

The committed files are from mosesdecoder 3445289 (February 2025), with its own lmplz and
build_binary, and from fast_align cab1e9a, whose atools must lie beside it. SCORE_ORDER is the
yardstick `score_order.py`; without it `orders/` is left alone, and goes stale if the links change.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from tests.reference.rough_corpus import ENGLISH_FILLERS, jostle, rough_pairs

HERE = Path(__file__).resolve().parent
SYSTEM = HERE / "moses-reference"
TRAIN, TEST = 280, 100
SEED = 2  # in so little text, not every seed gives counts from which discounts can be estimated
HEURISTICS = "intersect", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and"
TABLES = "phrase-table.gz", "reordering-table.wbe-msd-bidirectional-fe.gz"
SEGMENTATION, LINKS = "-include-segmentation-in-n-best", "-print-alignment-info-in-n-best"
SPARSE = "WordTranslationFeature name=WT input-factor=0 output-factor=0 simple=1"
SPELLINGS = {
    "plain": [],
    "segmentation": [SEGMENTATION],
    "links": [LINKS],
    "segmentation-and-links": [SEGMENTATION, LINKS],
    "sparse": ["-feature-add", SPARSE, "PhraseLengthFeature name=PL"],
    "unlabelled": ["-labeled-n-best-list", "false"],
}


def run(*command, input="", cwd=None):
    """A tool's standard output. With more threads, fast_align's links differ from run to run."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "LC_ALL": "C"}
    arguments = list(map(str, command))
    return subprocess.check_output(
        arguments, input=input, cwd=cwd, env=environment, encoding="utf-8"
    )


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def save(path, text):
    """With no time in a gzip header, the same text gives the same bytes."""
    data = text.encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def record_links(fast_align, pairs, scratch):
    save(scratch / "pairs", text_of(map(" ||| ".join, pairs)))
    forward, reverse = SYSTEM / "forward.links", SYSTEM / "reverse.links"
    for path, flags in ((forward, []), (reverse, ["-r"])):
        save(path, run(fast_align, "-i", scratch / "pairs", "-d", "-o", "-v", *flags))
    for name in HEURISTICS:
        links = run(fast_align.with_name("atools"), "-i", forward, "-j", reverse, "-c", name)
        save(SYSTEM / f"{name}.links", links)


def record_language_models(moses, scratch):
    """Without `--discount_fallback`, lmplz refuses text that is too regular to test discounts."""
    lmplz = moses / "bin/lmplz", "-S", "200M", "-T", f"{scratch}/", "--text", SYSTEM / "train.en"
    save(SYSTEM / "lm.arpa.gz", run(*lmplz, "-o", 5))
    save(HERE / "arpa/pruned.arpa.gz", run(*lmplz, "-o", 4, "--prune", 0, 1, 1, 2))
    run(moses / "bin/build_binary", "trie", SYSTEM / "lm.arpa.gz", SYSTEM / "lm.kenlm.bin")


def record_tables(moses, scratch):
    (model := scratch / "model").mkdir()
    command = [moses / "scripts/training/train-model.perl", "-root-dir", scratch, "-cores", 1]
    command += ["-first-step", 4, "-last-step", 9, "-lm", f"0:5:{SYSTEM}/lm.arpa.gz:8"]
    command += ["-corpus", SYSTEM / "train", "-f", "de", "-e", "en"]
    command += ["-alignment-file", SYSTEM / "grow-diag-final-and", "-alignment", "links"]
    run(*command, "-score-options=--GoodTuring", "-reordering", "msd-bidirectional-fe")
    for name in TABLES:
        save(SYSTEM / name, gzip.decompress((model / name).read_bytes()).decode())
    ini = re.sub(r"path=\S*/", "path=", (model / "moses.ini").read_text())
    save(SYSTEM / "moses.ini", re.sub(r"(?m)^#.*\n", "", ini).lstrip())


def record_translations(moses, pairs, scratch):
    def decode(count, size, *flags):
        """The best translations of the first sentences, and their n-best lists."""
        command = [moses / "bin/moses", "-f", "moses.ini", "-v", 0, *flags]
        command += ["-n-best-list", scratch / "nbest", size, "distinct"]
        best = run(*command, input=text_of(german for german, _ in pairs[:count]), cwd=SYSTEM)
        return best, (scratch / "nbest").read_text("utf-8")

    for name, text in zip(("out", "nbest"), decode(TEST, 1, SEGMENTATION, LINKS), strict=True):
        save(SYSTEM / f"test.{name}", text)
    lists = {name: decode(6, 8, *flags)[1] for name, flags in SPELLINGS.items()}
    lists["old-labels"] = with_old_labels(lists["plain"])
    for name, text in lists.items():
        save(HERE / f"nbest/spellings/{name}.nbest.gz", text)
    folder, random, references = HERE / "nbest/three-references", Random(1), pairs[:6]
    save(folder / "nbest.txt", decode(len(references), 10)[1])
    for number, chances in enumerate([(0, 0), (0.25, 0.05), (0.05, 0.25)]):
        lines = (jostle(english, ENGLISH_FILLERS, random, *chances) for _, english in references)
        save(folder / f"ref.{number}", text_of(lines))


def with_old_labels(text):
    """A list respelt as early versions of Moses wrote it, which this one cannot."""
    lines = []
    for line in text.splitlines():
        number, words, scores, total = line.split(" ||| ")
        new = dict(re.findall(r"(\w+)= ([^A-Z]*[0-9])", scores))
        old = "d: {Distortion0} {LexicalReordering0} lm: {LM0} "
        old += "tm: {TranslationModel0} {PhrasePenalty0} w: {WordPenalty0}"
        lines.append(f"{number}||| {words} ||| {old.format(**new)} ||| {total}")
    return text_of(lines)


def record_order_quality(score_order, pairs):
    """Figures for locally shuffled orders, under sparse, middling and dense links."""
    random, orders = Random(1), HERE / "orders/train.orders"
    keys = ([k + random.gauss(0, 3) for k in range(len(f.split()))] for f, _ in pairs)
    rows = (sorted(range(len(row)), key=row.__getitem__) for row in keys)
    save(orders, text_of(" ".join(map(str, row)) for row in rows))
    figures = {
        name: json.loads(run(sys.executable, score_order, SYSTEM / f"{name}.links", orders))
        for name in ("intersect", "grow-diag-final-and", "union")
    }
    save(HERE / "orders/quality.json", f"{json.dumps(figures, indent=2)}\n")


def main(score_order=None):
    moses = Path(os.environ["MOSES_ROOT"]).resolve()
    fast_align = Path(shutil.which(os.environ["FAST_ALIGN"])).resolve()
    pairs = rough_pairs(TRAIN + TEST, SEED)
    train, test = pairs[:TRAIN], pairs[TRAIN:]
    for split, part in (("train", train), ("test", test)):
        for side, lines in zip(("de", "en"), zip(*part, strict=True), strict=True):
            save(SYSTEM / f"{split}.{side}", text_of(lines))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        record_links(fast_align, train, scratch)
        record_language_models(moses, scratch)
        record_tables(moses, scratch)
        record_translations(moses, test, scratch)
    if score_order:
        record_order_quality(score_order, train)


if __name__ == "__main__":
    main(*sys.argv[1:])
