import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mtcore.errors import LopsideError
from mtcore.io.download import download
from mtcore.io.locations import SplitFiles


def archive():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, text in (("./training/c.de", b"Haus\n"), ("training/c.en", b"house\n")):
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text))
    return data.getvalue()


PAGES = {"/c.tgz": archive(), "/c.de": b"Haus\n", "/c.en": b"house\n", "/cut": b"half"}


def checksum(page):
    return hashlib.sha256(PAGES[page]).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in PAGES:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(PAGES[self.path]) + (self.path == "/cut"))
        self.end_headers()
        self.wfile.write(PAGES[self.path])


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("LOPSIDE_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("prefix", "pages"),
    [("/c.tgz#training/c", ["/c.tgz"]), ("/c", ["/c.de", "/c.en"]), ("/c.{}", ["/c.de", "/c.en"])],
)
def test_a_corpus_is_fetched_once(server, prefix, pages):
    for _ in range(2):
        checksums = ",".join(map(checksum, pages))
        files = SplitFiles.find(server.url + prefix, ("de", "en"), sha256=checksums)
        assert files.source.fetch().read_text() == "Haus\n"
        assert files.target.fetch().read_text() == "house\n"
    assert server.requests == pages


@pytest.mark.parametrize(
    ("page", "sha256", "message"),
    [("/c.de", "0" * 64, "does not match"), ("/cut", "", "more expected"), ("/absent", "", "404")],
)
def test_a_bad_download_is_not_kept(server, tmp_path, page, sha256, message):
    with pytest.raises(LopsideError, match=message):
        download(server.url + page, sha256)
    assert not list(tmp_path.iterdir())


def test_a_missing_member_is_named(server):
    with pytest.raises(LopsideError, match=r"other\.de"):
        SplitFiles.find(f"{server.url}/c.tgz#other", ("de", "en")).source.fetch()


@pytest.mark.parametrize(("prefix", "checked"), [("/c", None), ("/c.tgz#training/c", "/c.tgz")])
def test_a_cached_file_that_has_changed_is_fetched_again(server, prefix, checked):
    sha256 = checksum(checked) if checked else ""
    source = SplitFiles.find(server.url + prefix, ("de", "en"), sha256=sha256).source
    source.fetch().write_text("Ha")
    assert source.fetch().read_text() == "Haus\n"


def test_a_cut_archive_names_the_file_to_delete(server, tmp_path, monkeypatch):
    monkeypatch.setitem(PAGES, "/c.tgz", PAGES["/c.tgz"][:-40])
    with pytest.raises(LopsideError, match=f"delete {tmp_path}/[0-9a-f]{{24}}"):
        SplitFiles.find(f"{server.url}/c.tgz#training/c", ("de", "en")).source.fetch()
