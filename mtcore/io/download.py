"""Fetch a corpus from a URL once, and check it against its SHA-256."""

import hashlib
import os
import shutil
import tarfile
import urllib.request
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import IO, cast

from mtcore.errors import LopsideError, log
from mtcore.io.writing import staged


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lopside")
    return Path(os.environ.get("LOPSIDE_CACHE") or default)


def download(url: str, sha256: str = "") -> Path:
    """The cached copy of a file. A copy that fails the checksum is never kept."""
    path = _cache_path(url, sha256)
    if path.exists():
        return path
    log.info("Downloading %s", url)
    with staged(path) as draft:
        _copy(url, draft)
        found = sha256_of(draft)
        if not sha256:
            log.warning("No checksum was given for %s. Its SHA-256 is %s", url, found)
        elif found != sha256.lower():
            raise LopsideError(f"{url} has SHA-256 {found}, not {sha256}. Check the two.")
    return path


def download_member(url: str, member: str, sha256: str = "") -> Path:
    """The cached copy of one file in a tar or zip archive."""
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
    return cache_folder() / hashlib.sha256(f"{url} {sha256.lower()}".encode()).hexdigest()[:24]


def _copy(url: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response, path.open("wb") as out:
            shutil.copyfileobj(response, out)
            if response.length:
                raise OSError(f"the last {response.length} bytes never came")
    except (OSError, HTTPException, ValueError) as error:
        raise LopsideError(
            f"Cannot download {url}: {error}. Try again, or fetch it yourself and give its path."
        ) from None
