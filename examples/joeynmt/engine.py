"""JoeyNMT 2.3 as the engine of an experiment. `luigi.cfg` beside this file has the commands.

Run it with the Python that has JoeyNMT, which need not be Lopside's.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import torch
from joeynmt import prediction, training
from joeynmt.config import load_config, parse_global_args


def train(options: argparse.Namespace) -> None:
    """JoeyNMT wants its files as prefix and suffix, and its paths and seed in its settings."""
    names = ("train.src", "train.trg", "dev.src", "dev.trg")
    for file, name in zip(options.files, names, strict=True):
        shutil.copyfile(file, options.model / name)
    settings = load_config(options.config)
    settings |= {"model_dir": str(options.model), "random_seed": options.seed}
    settings["data"] |= {split: str(options.model / split) for split in ("train", "dev")}
    (options.model / "settings.json").write_text(json.dumps(settings))
    torch.manual_seed(options.seed)  # JoeyNMT draws the first weights before it sets its seed
    training.train(rank=0, world_size=None, cfg=settings, skip_test=True)


def translate(options: argparse.Namespace) -> None:
    """Write JSON lines. JoeyNMT takes no empty line, which thus gets no list."""
    settings = json.loads((options.model / "settings.json").read_text())
    size = options.nbest
    settings["testing"] |= {"n_best": size, "beam_size": max(size, 5), "return_prob": "hyp"}
    lines = options.input.read_text(encoding="utf-8").split("\n")
    ids = [number for number, line in enumerate(lines) if line.strip()]
    texts, scores = _search(settings, [lines[number] for number in ids])
    with options.output.open("w", encoding="utf-8") as output:
        for row, (text, score) in enumerate(zip(texts, scores, strict=True)):
            record = {"id": ids[row // size], "text": text, "score": float(score[0])}
            print(json.dumps(record), file=output)


def _search(settings: dict[str, Any], lines: list[str]) -> tuple[list[str], list[Any]]:
    arguments = parse_global_args(settings, mode="translate")
    model, _, _, stream = prediction.prepare(arguments, rank=0, mode="translate")
    for line in lines:
        stream.set_item(line)
    _, _, texts, _, scores, _ = prediction.predict(
        model,
        stream,
        arguments.device,
        arguments.n_gpu,
        args=arguments.test,
        autocast=arguments.autocast,
    )
    return texts, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    trainer = commands.add_parser("train")
    translator = commands.add_parser("translate")
    trainer.add_argument("config", type=Path)
    trainer.add_argument("files", type=Path, nargs=4, help="train's source and target, then dev's")
    trainer.add_argument("model", type=Path)
    trainer.add_argument("seed", type=int)
    trainer.set_defaults(run=train)
    for name in ("model", "input", "output"):
        translator.add_argument(name, type=Path)
    translator.add_argument("nbest", type=int)
    translator.set_defaults(run=translate)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
