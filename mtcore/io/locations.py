"""Where the files of a corpus are: beside a Moses-style prefix, in an archive, or at a URL."""

import glob
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.io.download import download, download_member, is_url, sha256_of
from mtcore.io.reading import regular_file
from mtcore.settings import Settings

COMPRESSIONS = ("", ".gz", ".bz2", ".xz", ".zst")
_NAMES = ("{}.{}", "{}.{}.sgm", "{}-src.{}.sgm", "{}-ref.{}.sgm", "{}.{}.conllu")  # as in WMT


@dataclass(frozen=True)
class Location:
    """An input file. Its `repr` goes into stage names, so it shows the content and not the path."""

    address: str = field(repr=False)
    identity: str
    sha256: str = field(default="", repr=False)
    is_local: bool = field(default=False, repr=False)

    @classmethod
    def of_file(cls, path: Path, sha256: str = "") -> "Location":
        """A file, or a folder such as a pretrained model's. It must have any checksum given."""
        found = _hash(regular_file(path))
        if sha256 and found != sha256.lower():
            raise LopsideError(f"{path} has SHA-256 {found}, not {sha256}. Check the two.")
        return cls(str(path), found, is_local=True)

    @classmethod
    def beside(cls, prefix: str, suffix: str, sha256: str = "") -> "Location":
        """`prefix.suffix`, perhaps compressed. A URL may be `archive#prefix`, or hold a `{}`."""
        if is_url(prefix):
            address = prefix.replace("{}", suffix) if "{}" in prefix else f"{prefix}.{suffix}"
            return cls(address, f"{address} {sha256}", sha256)
        for name, compression in product(_NAMES, COMPRESSIONS):
            if (path := Path(name.format(prefix, suffix) + compression).expanduser()).exists():
                return cls.of_file(path, sha256)
        raise LopsideError(
            f"There is no file {prefix}.{suffix}, plain or compressed. Check the prefix."
        )

    @property
    def is_current(self) -> bool:
        return not self.is_local or _hash(Path(self.address)) == self.identity

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around the reading of it: fail unless it has, all along, the content that was hashed."""
        before = self._stamps()
        if self.is_current:
            yield
            if self._stamps() == before:
                return
        raise LopsideError(f"{self.address} changed during the run. Run the experiment again.")

    def _stamps(self) -> list[tuple[int, ...]]:
        states = (
            file.stat() for file in _files_of(Path(self.address)) if self.is_local and file.exists()
        )
        return [(state.st_ino, state.st_size, state.st_mtime_ns) for state in states]

    def fetch(self) -> Path:
        if not is_url(self.address):
            return Path(self.address)
        url, _, member = self.address.partition("#")
        return download_member(url, member, self.sha256) if member else download(url, self.sha256)


class SplitFiles(Settings):
    """The files of a train, dev or test set. With no `target`, `source` holds both sides."""

    source: Location
    target: Location | None
    links: Location | None = None
    tags: Location | None = None
    one_based: bool | None = None  # of the links

    @classmethod
    def find(
        cls,
        prefix: str,
        languages: tuple[str | None, str | None],
        links: str = "",
        tags: str = "",
        sha256: str = "",
    ) -> "SplitFiles":
        """The files of a split, from its prefix.

        `links` and `tags` are suffixes. `sha256` lists an archive's checksum, or each side's.
        """
        checksums = sha256.split(",")
        links_file, tags_file = [
            Location.beside(
                prefix, suffix, checksums[0] if is_url(prefix) and "#" in prefix else ""
            )
            if suffix
            else None
            for suffix in (links, tags and f"{languages[0]}.{tags}")
        ]
        if not is_url(prefix) and is_one_file(path := Path(prefix).expanduser()):
            return cls(Location.of_file(path, checksums[0].strip()), None, links_file, tags_file)
        source = Location.beside(prefix, str(languages[0]), checksums[0].strip())
        target = Location.beside(prefix, str(languages[1]), checksums[-1].strip())
        return cls(source, target, links_file, tags_file)


def suffixes_beside(prefix: str) -> list[str]:
    """The suffixes for which `Location.beside` would find a local file."""
    path = Path(prefix).expanduser()
    endings = [re.escape(name.format(path.name, "@")).rsplit("@", 1) for name in _NAMES]
    compression = f"(?:{'|'.join(map(re.escape, COMPRESSIONS))})"
    patterns = [re.compile(f"{start}([^.]+){end}{compression}") for start, end in endings]
    names = sorted(file.name for file in path.parent.glob(f"{glob.escape(path.name)}*"))
    matches = (pattern.fullmatch(name) for name in names for pattern in patterns)
    return list(dict.fromkeys(match[1] for match in matches if match))


def is_one_file(path: Path) -> bool:
    return path.exists() and not path.is_dir()


def _files_of(path: Path) -> list[Path]:
    """The files of a folder, or the file itself.

    Hidden files are left out of a folder: version control and hub clients keep changing them.
    """
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in files if "/." not in f"/{file.relative_to(path)}")


def _hash(path: Path) -> str:
    try:
        hashes = {str(file.relative_to(path)): sha256_of(file) for file in _files_of(path)}
    except OSError as error:
        raise LopsideError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return hashlib.sha256(repr(hashes).encode()).hexdigest() if path.is_dir() else hashes["."]
