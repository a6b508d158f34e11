"""BLEU and speed of word ordering, beside SGNMT if SGNMT_ROOT names its folder.

DATA holds train.txt, dev.txt and test.txt. The 5-gram is timed in CPU seconds on the first lines,
without loading. With --models, their mix is tuned on dev, and timed by the clock on the whole test.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sacrebleu
from measure import data_file, show, timed

from mtcore.io.writing import write_lines
from mtcore.kernels.threads import core_count, limit_torch
from mtcore.text.tokens import Sentence, read_sentences, write_sentences
from rescoring.models.model_files import load_model
from rescoring.models.ngram import NgramTrainer
from rescoring.models.trainer_protocol import TrainingText
from rescoring.search.bag_search import SearchSettings, order_words
from rescoring.search.mix_weights import tune_mix, weighted

FIRST_LINES, BEAM = 300, 64
FIRST_FREE_ID = 4


def bleu(output: list[Sentence], reference: list[Sentence]) -> float:
    own, theirs = (list(map(" ".join, side)) for side in (output, reference))
    return sacrebleu.corpus_bleu(own, [theirs], tokenize="none", force=True).score


def run_sgnmt(root: Path, train: list[Sentence], test: list[Sentence], work: Path) -> None:
    """It reads word ids, and gets the same 5-gram model and unigram scores, in base 10."""
    words = sorted({word for sentence in (*train, *test) for word in sentence})
    ids = {word: str(number) for number, word in enumerate(words, FIRST_FREE_ID)}
    train, test = ([[ids[word] for word in one] for one in side] for side in (train, test))
    model = NgramTrainer().train(TrainingText(train))
    model.save(work / "lm.arpa")
    scores = model.unigrams(list(ids.values())) / 2.302585
    write_lines(work / "unigrams", map("{} {}".format, ids.values(), scores))
    write_sentences(work / "bags", map(sorted, test))
    flags = (
        "--predictors bow,kenlm --lm_path lm.arpa --src_test bags --trg_test bags --decoder beam"
    )
    flags += f" --beam {BEAM} --heuristics predictor --heuristic_scores_file unigrams"
    flags += " --outputs text --output_path out --verbosity error --range"

    def decode(lines: int) -> float:
        command = [sys.executable, root.absolute() / "decode.py", *flags.split(), f"1:{lines}"]
        return timed(lambda: subprocess.run(command, cwd=work, check=True, capture_output=True))[1]

    loading, seconds = decode(1), decode(len(test))
    score = bleu(read_sentences(work / "out"), test)
    show("SGNMT, 5-gram", BLEU=score, per_second=(len(test) - 1) / (seconds - loading))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", default=[], help="to mix with the 5-gram")
    options = parser.parse_args()
    limit_torch(1)
    train, dev, test = (
        read_sentences(data_file(options.data, f"{split}.txt"))
        for split in ("train", "dev", "test")
    )
    ngram, first = NgramTrainer().train(TrainingText(train)), test[:FIRST_LINES]
    order_words(first[:1], [(ngram, 1.0)])
    output, seconds = timed(order_words, first, [(ngram, 1.0)], SearchSettings(BEAM))
    show("5-gram, first lines", BLEU=bleu(output, first), per_second=len(first) / seconds)
    if "SGNMT_ROOT" in os.environ:
        with tempfile.TemporaryDirectory() as work:
            run_sgnmt(Path(os.environ["SGNMT_ROOT"]), train, first, Path(work))
    models, threads = [ngram, *map(load_model, options.models)], core_count()
    if not options.models:
        return
    weights = tune_mix(models, dev[:FIRST_LINES], SearchSettings(5), threads=threads)
    print(weights)
    runs = [(model.traits.kind, [model], None, 5) for model in models]
    runs += [("ngram", [ngram], None, BEAM), ("mix", models, weights, BEAM)]
    for name, chosen, given, beam in runs:
        start = time.perf_counter()
        output, seconds = timed(
            order_words, test, *weighted(chosen, given, SearchSettings(beam)), None, threads
        )
        speeds = {"per_second": len(test) / (time.perf_counter() - start)}
        show(
            f"{name}, beam {beam}",
            BLEU=bleu(output, test),
            **speeds,
            per_CPU_second=len(test) / seconds,
        )


if __name__ == "__main__":
    main()
