"""The reordering stage alone, for someone else's Luigi DAG."""

import json
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import luigi

from mtcore.errors import LopsideError
from mtcore.formats.links import parse_links, read_user_links, tokens_needed
from mtcore.io.locations import Location
from mtcore.io.reading import read_lines
from mtcore.io.writing import open_output, protect_inputs, write_json
from mtcore.text.tokens import counting_split, split_words
from reorder.permutations import permute_file
from reorder.reorderer import Reorderer
from reorder.stream.markup import Conventions
from reorder.stream.reordering_filter import Filter
from tasks.framework.luigi_options import UserTask, auto_option, decided, option, with_options
from tasks.framework.options import Group
from third_party.preparation import Preparation


@with_options(Group("Conventions of the text", Conventions))
class ReorderCorpus(UserTask):
    """Reorder a file with a trained model.

    It writes `destination`, the orders as `destination.order`, and any links moved along as
    `destination.links`. It runs again if an input or a parameter changes, or an output is cut.
    To make its inputs in your own DAG, subclass it and define `requires`.
    """

    model = luigi.Parameter(description="a model from `lopside train`")
    source = luigi.Parameter(description="the text to reorder")
    destination = luigi.Parameter()
    tags = option("", "a tag for each token, if the model needs them")
    links = option("", "word links to move along")
    encoding = option("utf-8", "encoding of the input files")
    one_based = auto_option("the links count from 1")

    def output(self) -> dict[str, luigi.LocalTarget]:
        suffixes = {"text": "", "order": ".order"} | ({"links": ".links"} if self.links else {})
        return {key: luigi.LocalTarget(f"{self.destination}{end}") for key, end in suffixes.items()}

    def complete(self) -> bool:
        try:
            return json.loads(self._receipt.read_bytes()) == self._describe(self._inputs())
        except (OSError, ValueError, LopsideError):
            return False

    def run(self) -> None:
        self.check_options()
        inputs = self._inputs()
        for path in (*self._paths.values(), self._receipt):
            protect_inputs(path, [file.fetch() for file in inputs.values()])
        self._receipt.unlink(missing_ok=True)
        with ExitStack() as checks:
            for file in inputs.values():
                checks.enter_context(file.unchanged())
            self._reorder(self._paths)
        write_json(self._receipt, self._describe(inputs))

    def _reorder(self, paths: dict[str, Path]) -> None:
        model = Reorderer.load(Path(self.model))
        conventions = self.options.settings(Conventions)
        source = Path(self.source)
        tags = Path(self.tags) if self.tags else None
        if self.links:
            model = replace(model, preparation=self._counted(model.preparation))
        stage = Filter(model, conventions, "order-tab-text")
        with open_output(paths["order"]) as orders, open_output(paths["text"]) as texts:
            for line in chain.from_iterable(stage.run(source, tags, encoding=self.encoding)):
                order, text = line.encode().split(b"\t", 1)
                orders.write(order + b"\n")
                texts.write(text + b"\n")
        if self.links:
            files = paths["order"], Path(self.links), paths["links"]
            permute_file(*files, True, encoding=self.encoding, one_based=decided(self.one_based))

    def _counted(self, preparation: Preparation) -> Preparation:
        """The preparation that gives the tokens which the links count."""
        lines = read_lines(Path(self.source), self.encoding)
        links = read_user_links(
            Path(self.links),
            self.encoding,
            decided(self.one_based),
            [list(map(split_words, lines))],
        )
        split = counting_split(lines, tokens_needed(parse_links(links, self.links))[0])
        return replace(preparation, form="given", splits_at_any_space=split is split_words)

    @property
    def _receipt(self) -> Path:
        return Path(f"{self.destination}.inputs.json")

    @property
    def _paths(self) -> dict[str, Path]:
        return {key: Path(target.path) for key, target in self.output().items()}

    def _inputs(self) -> dict[str, Location]:
        files = {name: getattr(self, name) for name in ("model", "source", "tags", "links")}
        return {name: Location.of_file(Path(file)) for name, file in files.items() if file}

    def _describe(self, inputs: dict[str, Location]) -> dict[str, Any]:
        """What the receipt holds: the inputs' hashes, the settings, and the outputs' sizes."""
        sizes = {key: path.stat().st_size for key, path in self._paths.items()}
        settings = {
            "encoding": self.encoding,
            "one_based": self.one_based,
            **asdict(self.options.settings(Conventions)),
        }
        return {name: file.identity for name, file in inputs.items()} | settings | {"sizes": sizes}
