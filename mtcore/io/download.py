"""Fetch a corpus from a URL once, and check it against its SHA-256."""

import hashlib
import os
import shutil
import tarfile
import zipfile
from pathlib import Path
from typing import IO, cast

from mtcore.errors import LopsideError, log
from mtcore.io.writing import staged


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(url: str, sha256: str = "") -> Path:
    """The cached copy of a file. A copy that fails the checksum is never kept."""
    import pooch  # slow to import

    path = _cache_path(url, sha256)
    if not path.exists():
        log.info("Downloading %s", url)
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(
            url, sha256 or None, path.name, path.parent, downloader=pooch.HTTPDownloader(timeout=60)
        )
    except ValueError as error:
        raise LopsideError(f"{url}: {error} Check the address and the checksum.") from None
    except OSError as error:
        raise LopsideError(
            f"Cannot download {url}: {error}. Try again, or fetch it yourself and give its path."
        ) from None
    if not sha256:
        log.warning("No checksum was given for %s. Its SHA-256 is %s", url, sha256_of(path))
    return path


def download_member(url: str, member: str, sha256: str = "") -> Path:
    """The cached copy of one file in a tar or zip archive.

    pooch would write the archive's own paths and links, which Python 3.11 does not check.
    """
    path = _cache_path(f"{url}#{member}", sha256)
    if path.exists():
        return path
    archive = download(url, sha256)
    with staged(path) as draft, draft.open("wb") as out:
        try:
            if zipfile.is_zipfile(archive):
                with zipfile.ZipFile(archive) as zipped, zipped.open(member) as packed:
                    shutil.copyfileobj(packed, out)
            else:
                with tarfile.open(archive) as tarred:
                    files = {os.path.normpath(file.name): file for file in tarred if file.isfile()}
                    shutil.copyfileobj(cast(IO[bytes], tarred.extractfile(files[member])), out)
        except (KeyError, tarfile.TarError):
            raise LopsideError(
                f"{url} is no archive with a file {member}. Check the two."
            ) from None
    return path


def _cache_path(url: str, sha256: str) -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lopside")
    name = hashlib.sha256(f"{url} {sha256.lower()}".encode()).hexdigest()[:24]
    return Path(os.environ.get("LOPSIDE_CACHE") or default, name)
