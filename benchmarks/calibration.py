"""Which measure of word order follows BLEU as a reorderer swaps more, or less?

DATA holds tokenised train and dev files for both languages. Each bias gets its own tables, from the
links moved along with the words, and its own tuning. All the figures are for the dev set.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from engine import POP_LIMIT, translation_bleu
from measure import data_file, show

from mtcore.engine import engine_protocol as files
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.engine_protocol import AlignedFiles, Source, Tuning
from mtcore.formats.links import write_links
from mtcore.formats.moses_ini import START_WEIGHTS, System
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import escape
from mtcore.variants import Job
from reorder.examples import Examples, read_examples
from reorder.permutations import permute, permute_links
from reorder.quality import order_quality
from reorder.reorderer import Reorderer, calibration_merit

ENGINE = BuiltinEngine()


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
    weights = ENGINE.tune(system, Source(work / "dev.f"), work / "dev.e", Tuning(), Job(work))
    ENGINE.decode(replace(system, weights=weights), Source(work / "dev.f"), 1, Job(work))
    return translation_bleu(work / files.NBEST, work / "dev.e")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs=2)
    parser.add_argument("model", type=Path)
    parser.add_argument("links", type=Path, help="a folder with train.links and dev.links")
    parser.add_argument("--biases", nargs="+", type=float, default=[-2, -1, -0.5, 0, 0.5, 1, 2])
    options = parser.parse_args()
    model, (source, target) = Reorderer.load(options.model), options.languages
    splits, rows = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for split in ("train", "dev"):
            text = data_file(options.data, f"{split}.{source}")
            splits[split] = read_examples(text, data_file(options.links, f"{split}.links"))
            lines = read_lines(data_file(options.data, f"{split}.{target}"))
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
