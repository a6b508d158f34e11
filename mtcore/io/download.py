"""Fetch a corpus from a URL once, and check it against its SHA-256."""

import hashlib
import os
import shutil
import tarfile
import zipfile
from pathlib import Path
from typing import IO, cast

from mtcore.errors import LopsideError, log
from mtcore.io.writing import open_output, write_lines


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(url: str, sha256: str = "") -> Path:
    """The cached copy of a file, which is checked each time, and fetched again if it has changed.

    A copy that fails the checksum is never kept. With no checksum, the first copy's own serves.
    """
    import pooch  # slow to import

    path = _cache_path(url, sha256)
    if not path.exists():
        log.info("Downloading %s", url)
    expected = sha256 or (_noted_hash(path) if path.exists() else None)
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(
            url, expected, path.name, path.parent, downloader=pooch.HTTPDownloader(timeout=60)
        )
    except ValueError as error:
        remedy = "Check the address and the checksum" if sha256 else f"Delete {path} to take it"
        raise LopsideError(f"{url}: {error} {remedy}.") from None
    except OSError as error:
        raise LopsideError(
            f"Cannot download {url}: {error}. Try again, or fetch it yourself and give its path."
        ) from None
    if not expected:
        log.warning("No checksum was given for %s. Its SHA-256 is %s", url, _note_hash(path))
    return path


def download_member(url: str, member: str, sha256: str = "") -> Path:
    """The cached copy of one file in a tar or zip archive, extracted again if it has changed.

    pooch would write the archive's own paths and links, which Python 3.11 does not check.
    """
    path = _cache_path(f"{url}#{member}", sha256)
    if path.exists() and _noted_hash(path) == sha256_of(path):
        return path
    archive = download(url, sha256)
    try:
        with open_output(path) as out:
            if zipfile.is_zipfile(archive):
                with zipfile.ZipFile(archive) as zipped, zipped.open(member) as packed:
                    shutil.copyfileobj(packed, out)
            else:
                with tarfile.open(archive) as tarred:
                    files = {os.path.normpath(file.name): file for file in tarred if file.isfile()}
                    shutil.copyfileobj(cast(IO[bytes], tarred.extractfile(files[member])), out)
    except LopsideError as error:
        raise LopsideError(f"{error} If the archive is damaged, delete {archive}.") from None
    except Exception as error:  # each kind of archive and compression has errors of its own
        raise LopsideError(
            f"{url} is damaged, or is no archive with a file {member} ({error}). "
            f"Check the two, or delete {archive} to fetch it again."
        ) from None
    _note_hash(path)
    return path


def _note_hash(path: Path) -> str:
    write_lines(path.with_suffix(".sha256"), [digest := sha256_of(path)])
    return digest


def _noted_hash(path: Path) -> str | None:
    note = path.with_suffix(".sha256")
    return note.read_text().strip() if note.exists() else None


def _cache_path(url: str, sha256: str) -> Path:
    import pooch  # slow to import

    name = hashlib.sha256(f"{url} {sha256.lower()}".encode()).hexdigest()[:24]
    return Path(os.environ.get("LOPSIDE_CACHE") or pooch.os_cache("lopside"), name)
