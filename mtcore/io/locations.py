"""Where the files of a corpus are: beside a Moses-style prefix, in an archive, or at a URL."""

from dataclasses import dataclass, field
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.io.download import download, download_member, is_url, sha256_of
from mtcore.settings import Settings

_COMPRESSIONS = ("", ".gz", ".bz2", ".xz")


@dataclass(frozen=True)
class Location:
    """An input file. Its `repr` goes into stage names, so it shows the content and not the path."""

    address: str = field(repr=False)
    identity: str
    sha256: str = field(default="", repr=False)

    @classmethod
    def of_file(cls, path: Path) -> "Location":
        try:
            return cls(str(path), sha256_of(path))
        except OSError as error:
            raise LopsideError(f"Cannot read {path}: {error.strerror}. Check the path.") from None

    @classmethod
    def beside(cls, prefix: str, suffix: str, sha256: str = "") -> "Location":
        """`prefix.suffix`, perhaps compressed. A URL may be `archive#prefix`, or hold a `{}`."""
        if is_url(prefix):
            address = prefix.replace("{}", suffix) if "{}" in prefix else f"{prefix}.{suffix}"
            return cls(address, f"{address} {sha256}", sha256)
        for compression in _COMPRESSIONS:
            if (path := Path(f"{prefix}.{suffix}{compression}").expanduser()).is_file():
                return cls.of_file(path)
        raise LopsideError(
            f"There is no file {prefix}.{suffix}, plain or compressed. Check the prefix."
        )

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

    @classmethod
    def find(
        cls,
        prefix: str,
        languages: tuple[str, str],
        links: str = "",
        tags: str = "",
        sha256: str = "",
    ) -> "SplitFiles":
        """`links` and `tags` are suffixes. `sha256` lists an archive's checksum, or each side's."""
        checksums = sha256.split(",")
        extras = [
            Location.beside(prefix, suffix, checksums[0] if "#" in prefix else "")
            if suffix
            else None
            for suffix in (links, tags and f"{languages[0]}.{tags}")
        ]
        if not is_url(prefix) and (path := Path(prefix).expanduser()).is_file():
            return cls(Location.of_file(path), None, *extras)
        source = Location.beside(prefix, languages[0], checksums[0].strip())
        return cls(source, Location.beside(prefix, languages[1], checksums[-1].strip()), *extras)
