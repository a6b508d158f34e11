"""The results and the report in a work directory, and the mark that says that they are ours."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mtcore.errors import LopsideError
from mtcore.io.writing import open_output, write_json
from pipeline.report.page import REPORT
from tasks.framework.work_directory import RESULTS, is_whole, sizes_of

MARK = ".lopside.json"
"""The kind of experiment that owns the folder, and the names of the files that it may replace."""

_FORMAT_1_LISTING = ".report-files"
_FORMAT_1_KINDS = {
    "systems": "FullExperiment",
    "outputs": "RescoreNbest",
    "tables": "WordOrderingExperiment",
}


class ResultFiles(NamedTuple):
    """`results.json` repeats what the mark says, so that either may be lost."""

    folder: Path
    experiment: str

    def claim(self) -> None:
        """Mark the folder as this experiment's, unless it holds anyone else's results."""
        self._mark([RESULTS, REPORT])

    def load(self) -> dict[str, Any] | None:
        """The results, if they are there with the whole report."""
        results = self._read(RESULTS)
        return results if results.get("files") and is_whole(self.folder, results["files"]) else None

    def save(self, results: dict[str, Any], report_files: Mapping[str, bytes]) -> None:
        """`results.json` vouches for the report, so it goes first and comes back last."""
        for name in self._mark([RESULTS, *report_files]) | {_FORMAT_1_LISTING}:
            (self.folder / name).unlink(missing_ok=True)
        for name, content in report_files.items():
            with open_output(self.folder / name) as stream:
                stream.write(content)
        sizes = sizes_of(self.folder, report_files)
        write_json(self.folder / RESULTS, results | {"experiment": self.experiment, "files": sizes})
        self._write_mark([RESULTS, *report_files])

    def _mark(self, names: list[str]) -> set[str]:
        """Claim these files. Returns them with all those that are ours already."""
        owner, ours = self._owner()
        remedy = "Give another --work-dir"
        if owner not in (None, self.experiment):
            raise LopsideError(f"{self.folder} is the work directory of a {owner}. {remedy}.")
        for path in (self.folder / name for name in names if name not in ours):
            if path.exists():
                raise LopsideError(f"{path} is not Lopside's. {remedy}, or move the file away.")
        self._write_mark(ours.union(names))
        return ours.union(names)

    def _owner(self) -> tuple[str | None, set[str]]:
        mark = self._read(MARK)
        results = self._read(RESULTS)
        owner = mark.get("experiment")
        names = set(mark.get("files", ()))
        if (listing := self.folder / _FORMAT_1_LISTING).exists():
            names |= {REPORT, *listing.read_text().split()}
        if results.keys() >= {"id", "stages", "settings", "summary"}:
            kinds = (kind for key, kind in _FORMAT_1_KINDS.items() if key in results)
            owner = results.get("experiment") or next(kinds, None)
            names |= {RESULTS, REPORT, *results.get("files", ())}
        elif results:
            names.discard(RESULTS)  # whole, and so not ours cut short
        return owner, {name for name in names if ".." not in name and not name.startswith("/")}

    def _write_mark(self, names: Iterable[str]) -> None:
        mark = {"experiment": self.experiment, "files": sorted(names)}
        if self._read(MARK) != mark:
            write_json(self.folder / MARK, mark)

    def _read(self, name: str) -> dict[str, Any]:
        try:
            content = json.loads((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return {}
        return content if content and isinstance(content, dict) else {"other": content}
