"""Stages that train a reorderer and apply it."""

from pathlib import Path

from mtcore.links import read_links, write_links
from mtcore.writing import write_json
from reorder.permutations import permute_links, read_orders, write_orders
from reorder.reorderer import Reorderer
from reorder.scorer import Examples, Training
from tasks.stage import Stage, Value
from tasks.text import SPLITS, Prepare


class TrainReorderer(Stage):
    """`model`. `links` is any stage with `train.links`, and perhaps `dev.links`."""

    corpus: Prepare = Value()
    links: Stage = Value()
    training: Training = Value()
    pretrained: tuple[str, ...] = Value(description="hashes of the local models that it names")

    def build(self, folder: Path) -> None:
        def examples(split: str) -> Examples:
            return Examples(
                self.corpus.source(split), read_links(self.links.folder / f"{split}.links")
            )

        dev = examples("dev") if (self.links.folder / "dev.links").exists() else None
        model = Reorderer.train(examples("train"), dev, self.training)
        model.save(folder / "model")
        write_json(
            folder / "record.json", model.record | {"calibration": model.calibration._asdict()}
        )

    def load(self) -> Reorderer:
        return Reorderer.load(self.folder / "model")


class Reorder(Stage):
    """The model's orders for `train`, `dev` and `test`."""

    model: TrainReorderer = Value()

    def build(self, folder: Path) -> None:
        model = self.model.load()
        for split in SPLITS:
            orders = model.orders(*self.model.corpus.source(split), self.workspace.threads)
            write_orders(folder / split, orders)


class MoveLinks(Stage):
    """`train.links` for the reordered source, without aligning again."""

    links: Stage = Value()
    orders: Reorder = Value()

    def build(self, folder: Path) -> None:
        links, orders = (
            read_links(self.links.folder / "train.links"),
            read_orders(self.orders.folder / "train"),
        )
        write_links(folder / "train.links", permute_links(links, orders))
