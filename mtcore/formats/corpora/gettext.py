"""gettext's PO files, through polib."""

import re
from collections.abc import Sequence

from mtcore.errors import LopsideError, line_error
from mtcore.formats.corpora.columns import Column, one_line

_ENTRY = re.compile(r'msg(id|ctxt)\s+"')
_LINE_NUMBER = re.compile(r"\(line ([0-9]+)\)")


def is_po(lines: Sequence[str]) -> bool:
    return bool(_ENTRY.match(next((s for s in lines if s.strip() and s[0] != "#"), "")))


def read_po(lines: Sequence[str], name: object) -> list[Column]:
    """Each message, and any plural. One that is fuzzy counts as untranslated."""
    import polib

    try:
        catalogue = polib.pofile("\n".join([*lines, ""]))
    except (OSError, ValueError) as error:
        problem = "not valid in a PO file. Check the file with msgfmt."
        if found := _LINE_NUMBER.search(str(error)):
            raise line_error(name, int(found[1]), problem) from None
        raise LopsideError(f"{name} has text that is {problem}") from None
    pairs = []
    for entry in (entry for entry in catalogue if entry.msgid and not entry.obsolete):
        forms = [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        forms = [""] if entry.fuzzy else forms
        pairs.append((entry.msgid, forms[0]))
        if entry.msgid_plural:
            pairs.append((entry.msgid_plural, forms[min(1, len(forms) - 1)]))
    ours, theirs = (
        catalogue.metadata.get(key) or None for key in ("X-Source-Language", "Language")
    )
    return [
        Column([one_line(source) for source, _ in pairs], ours, "source"),
        Column([one_line(target) for _, target in pairs], theirs, "target"),
    ]
