"""The `luigi` command, with its configuration read as Lopside reads any text.

Luigi parses `luigi.cfg` while it is imported, before any `--module`, and ends in a traceback if an
editor saved the file with a byte-order mark. So Lopside installs this in place of Luigi's script.
It is in no package, since a user's own DAG may have a module named `tasks` or `pipeline`.
"""

import configparser
from collections.abc import Iterable
from pathlib import Path
from unittest import mock

from mtcore.errors import LopsideError
from mtcore.io.reading import read_lines


def main() -> None:
    try:
        with mock.patch.object(configparser.RawConfigParser, "read", _read):
            import luigi.cmdline

            luigi.configuration.get_config()
    except (configparser.Error, LopsideError) as error:
        raise SystemExit(f"Error: {' '.join(str(error).split())}") from None
    luigi.cmdline.luigi_run()


def _read(parser: configparser.RawConfigParser, names: Iterable[str]) -> list[str]:
    found = [name for name in names if Path(name).is_file()]
    for name in found:
        parser.read_file(read_lines(Path(name)), name)
    return found
