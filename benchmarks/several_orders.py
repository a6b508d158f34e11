"""Does the decoder gain from the reorderer's next best orders?

DATA holds tokenised dev and test files for both languages, and SYSTEM is the `moses.ini` of a
system that was trained on MODEL's lower-cased output. Each order is translated. The translation
that is kept has the best sum of the decoder's score and the order's, whose weight is chosen on dev.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import sacrebleu
from measure import data_file, show

from mtcore.engine.decoder.decoder import Decoder
from mtcore.formats.moses_ini import System, read_ini
from mtcore.io.reading import read_lines
from mtcore.text.tokens import escape, read_sentences
from reorder.examples import Text
from reorder.lop.kbest import best_orders
from reorder.reorderer import Reorderer

WEIGHTS = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


class Candidate(NamedTuple):
    translation: str
    decoder_score: float
    order_score: float


def translate(source: Path, model: Reorderer, system: System, count: int) -> list[list[Candidate]]:
    """For each sentence, a candidate from each order. The model's own order comes first."""
    text = Text(read_sentences(source))
    firsts = model.orders(text.words)
    lists = [best_orders(p, firsts.row(k), count) for k, p in enumerate(model.problems(text))]
    inputs = [
        [escape(words[position].lower()) for position in scored.order]
        for words, orders in zip(text.words, lists, strict=True)
        for scored in orders
    ]
    outputs = ((" ".join(best.tokens), best.total) for (best,) in Decoder(system, inputs).nbest())
    return [[Candidate(*next(outputs), scored.score) for scored in orders] for orders in lists]


def bleu(lists: list[list[Candidate]], references: list[str], count: int, weight: float) -> float:
    def score(candidate: Candidate) -> float:
        return candidate.decoder_score + weight * candidate.order_score

    output = [max(candidates[:count], key=score).translation for candidates in lists]
    return sacrebleu.corpus_bleu(output, [references], tokenize="none", force=True).score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs=2)
    parser.add_argument("model", type=Path)
    parser.add_argument("system", type=Path)
    parser.add_argument("--counts", nargs="+", type=int, default=[1, 3, 10])
    options = parser.parse_args()
    model, system, splits = Reorderer.load(options.model), read_ini(options.system), []
    for split in ("dev", "test"):
        source, target = (data_file(options.data, f"{split}.{x}") for x in options.languages)
        references = [escape(line.lower()) for line in read_lines(target)]
        splits.append((translate(source, model, system, max(options.counts)), references))
    dev, test = splits
    for count in options.counts:
        on_dev, weight = max((bleu(*dev, count, weight), weight) for weight in WEIGHTS)
        show(f"{count} orders", weight=weight, dev_BLEU=on_dev, BLEU=bleu(*test, count, weight))


if __name__ == "__main__":
    main()
