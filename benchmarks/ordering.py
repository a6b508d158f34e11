"""BLEU and speed of word ordering, beside SGNMT if SGNMT_ROOT names its folder.

DATA holds train.txt, dev.txt and test.txt. Times are CPU seconds, without loading. The peers order
the first test lines. With --train or --models, a mix is tuned on dev and orders the whole test set.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import sacrebleu
from measure import data_file, show, timed

from mtcore.formats.weights import Weights
from mtcore.io.writing import write_lines
from mtcore.kernels.threads import limit_torch
from mtcore.text.tokens import Sentence, read_sentences, write_sentences
from rescoring.models.model_files import load_model
from rescoring.models.model_table import WORD_MODELS
from rescoring.models.ngram import NgramTrainer
from rescoring.models.trainer_protocol import TrainingText
from rescoring.ordering.mix_weights import tune_mix, weighted
from rescoring.search.bag_search import SearchSettings, order_words
from rescoring.wordmodel import WordModel

FIRST_LINES = 300
SMALL_BEAM = 5
BEAM = 64
FIRST_FREE_ID = 4
CHOSEN_ON_DEV = [
    {"kind": "rnnlm", "passes": 10},
    {"kind": "bag2seq", "passes": 10, "width": 192, "dropout": 0.25, "decay": 0.02},
]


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

    loading = decode(1)
    seconds = decode(len(test))
    score = bleu(read_sentences(work / "out"), test)
    show("SGNMT, 5-gram", BLEU=score, per_second=(len(test) - 1) / (seconds - loading))


def train_model(settings: dict[str, object], train: TrainingText, dev: TrainingText) -> WordModel:
    model, seconds = timed(WORD_MODELS.from_options(settings).train, train, dev)
    show(f"training {model.traits.kind}", minutes=seconds / 60)
    return model


def report(
    name: str,
    test: list[Sentence],
    models: list[WordModel],
    search: SearchSettings,
    weights: Weights | None = None,
) -> None:
    mix, search = weighted(models, weights, search)
    order_words(test[:1], mix, search)  # loads the kernels
    output, seconds = timed(order_words, test, mix, search)
    show(f"{name}, beam {search.beam}", BLEU=bleu(output, test), per_second=len(test) / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--train", action="store_true", help="an RNNLM and bag2seq, for the mix")
    parser.add_argument("--models", nargs="+", default=[], help="trained ones, for the mix")
    parser.add_argument("--pretrained", help="a Hugging Face causal LM, as one more peer")
    options = parser.parse_args()
    limit_torch(1)
    train, dev, test = (
        read_sentences(data_file(options.data, f"{split}.txt"))
        for split in ("train", "dev", "test")
    )
    ngram = NgramTrainer().train(TrainingText(train))
    first = test[:FIRST_LINES]
    small = SearchSettings(SMALL_BEAM)
    large = SearchSettings(BEAM)
    for search in (small, large):
        report("first lines: ngram", first, [ngram], search)
    if "SGNMT_ROOT" in os.environ:
        with tempfile.TemporaryDirectory() as work:
            run_sgnmt(Path(os.environ["SGNMT_ROOT"]), train, first, Path(work))
    if options.pretrained:
        report("first lines: pretrained", first, [load_model(f"hf:{options.pretrained}")], small)
    models = [ngram, *map(load_model, options.models)]
    if options.train:
        texts = TrainingText(train), TrainingText(dev)
        models += [train_model(settings, *texts) for settings in CHOSEN_ON_DEV]
    if len(models) > 1:
        for model in models:
            report(model.traits.kind, test, [model], small)
        report("ngram", test, [ngram], large)
        report("mix", test, models, large, tune_mix(models, dev[:FIRST_LINES], small))


if __name__ == "__main__":
    main()
