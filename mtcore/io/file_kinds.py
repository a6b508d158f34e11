"""Name a file that is no text, by how it begins."""

from pathlib import Path

_STARTS = {
    b"PK\x03\x04": "a zip archive",
    b"%PDF-": "a PDF document",
    b"PAR1\x15": "a Parquet table",
    b"\xd0\xcf\x11\xe0": "an old Office document",
    b"{\\rtf": "an RTF document",
    b"\xde\x12\x04\x95": "a compiled MO catalogue",
}
_SPREADSHEET = "a spreadsheet", "Give it where a corpus is read, or save one column as text"
_ZIPS = {
    ".docx": ("a Word document (docx)", "Save it as plain text"),
    ".odt": ("an OpenDocument text", "Save it as plain text"),
    ".xlsx": _SPREADSHEET,
    ".ods": _SPREADSHEET,
}
_REMEDIES = {
    "a zip archive": "Unpack it, and give the files inside",
    "a Parquet table": "Export it as JSON lines or CSV",
    "a compiled MO catalogue": "Give its PO file",
}


def why_not_text(start: bytes, path: Path | None) -> str | None:
    """What the file is and what to do about it, unless it may be text."""
    if not (kind := next((name for mark, name in _STARTS.items() if start.startswith(mark)), None)):
        return None
    remedy = _REMEDIES.get(kind, "Save its text with a sentence on each line")
    if path and start.startswith(b"PK"):
        kind, remedy = _ZIPS.get(path.suffix.lower(), (kind, remedy))
    return f"{kind}, and not text. {remedy}."
