"""Which measure of word order follows BLEU as a reorderer swaps more, or less?

DATA holds tokenised train and dev files for both languages. Each bias gets its own tables, from the
links moved along with the words, and its own tuning. All the figures are for the dev set. The links
and the model are those of the default aligner and scorer, unless you give others.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from engine import POP_LIMIT, translation_bleu
from measure import data_file, read_examples, show

from mtcore.align.aligner_protocol import align
from mtcore.engine import engine_protocol as files
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.engine_protocol import AlignedFiles, Source, Tuning
from mtcore.formats.links import write_links
from mtcore.formats.moses_ini import START_WEIGHTS, System
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import escape, read_sentences
from mtcore.variants import Job
from reorder.examples import Examples, Text
from reorder.permutations import permute, permute_links
from reorder.quality import order_quality
from reorder.reorderer import Reorderer, calibration_merit
from third_party.aligners.aligner_table import ALIGNERS

ENGINE = BuiltinEngine()
SPLITS = ("train", "dev")


def dev_bleu(model: Reorderer, splits: dict[str, Examples], work: Path) -> float:
    for split, (text, links, _) in splits.items():
        orders = model.orders(text.words)
        lines = (escape(" ".join(words).lower()) for words in permute(text.words, orders))
        write_lines(work / f"{split}.f", lines)
        write_links(work / f"{split}.links", permute_links(links, orders))
    corpus = AlignedFiles(work / "train.f", work / "train.e", work / "train.links")
    ENGINE.train_tables(corpus, True, Job(work))
    models = (files.PHRASE_TABLE, files.LANGUAGE_MODEL, files.REORDERING_TABLE)
    system = System(*(work / name for name in models), START_WEIGHTS, pop_limit=POP_LIMIT)
    weights = ENGINE.tune(system, Source(work / "dev.f"), [work / "dev.e"], Tuning(), Job(work))
    ENGINE.decode(replace(system, weights=weights), Source(work / "dev.f"), 1, Job(work))
    return translation_bleu(work / files.NBEST, work / "dev.e")


def read_splits(data: Path, languages: list[str], links: Path | None) -> dict[str, Examples]:
    if links:
        return {
            split: read_examples(
                data_file(data, f"{split}.{languages[0]}"), data_file(links, f"{split}.links")
            )
            for split in SPLITS
        }
    (train, dev), targets = (
        [read_sentences(data_file(data, f"{split}.{language}")) for split in SPLITS]
        for language in languages
    )
    linked = align(train + dev, [*chain(*targets)], ALIGNERS.from_options({}))
    rows = np.split(np.arange(linked.size), [len(train)])
    return dict(zip(SPLITS, map(Examples(Text(train + dev), linked).take, rows), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs=2)
    parser.add_argument("model", type=Path, nargs="?")
    parser.add_argument("links", type=Path, nargs="?", help="a folder with train and dev .links")
    parser.add_argument("--biases", nargs="+", type=float, default=[-2, -1, -0.5, 0, 0.5, 1, 2])
    options = parser.parse_args()
    splits = read_splits(options.data, options.languages, options.links)
    rows = []
    model = Reorderer.load(options.model) if options.model else Reorderer.train(*splits.values())
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for split in SPLITS:
            lines = read_lines(data_file(options.data, f"{split}.{options.languages[1]}"))
            write_lines(work / f"{split}.e", (escape(line.lower()) for line in lines))
        ENGINE.train_language_model(work / "train.e", 5, Job(work))
        print(f"Training chose {model.calibration}")
        for bias in options.biases:
            biased = replace(model, calibration=model.calibration._replace(swap_bias=bias))
            quality = order_quality(biased.orders(splits["dev"].text.words), splits["dev"].links)
            bleu = dev_bleu(biased, splits, work)
            rows.append(quality._asdict() | {"merit": calibration_merit(quality), "BLEU": bleu})
            show(f"bias {bias}", **rows[-1])
    correlations = np.corrcoef([list(row.values()) for row in rows], rowvar=False)[-1]
    show("correlation with BLEU", **dict(zip(rows[0], correlations, strict=True)))


if __name__ == "__main__":
    main()
