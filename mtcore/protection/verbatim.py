"""The parts of a line that no system should translate: addresses, placeholders, dates and numbers.

Every repeat is bounded, or starts only at the edge of its run, so that time is linear.
"""

import regex

from mtcore.protection.stand_ins import PRIVATE

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}"
_WORD = rf"[\w--[{_UNSPACED}]]"
"""A word's character in a script with spaces. In the others, an address touches its neighbours."""
_IN_URL = rf"""[^\s<>"„“”«»()\[\]\u3000-\u303f\uff01-\uff65{_UNSPACED}]"""
_URL_REST = (
    rf"(?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\]|(?<=[/=#_])[{_UNSPACED}]++)+"
    r"(?<![.,;:!?'’‘…])"
)
_DOMAIN = rf"[{_WORD}-]{{1,63}}+(?:\.[{_WORD}-]{{1,63}}+){{1,8}}"

_ADDRESSES = (
    rf"(?<!{_WORD})(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:){_URL_REST}",
    rf"(?<![{_WORD}.+%@-])@?[{_WORD}.+%'-]{{1,64}}+@{_DOMAIN}",
    rf"(?<![{_WORD}./-])(?:[a-z0-9-]{{2,63}}+\.){{1,4}}[a-z]{{2,6}}(?=/\w){_URL_REST}",
    rf"(?<!{_WORD}|@)@{_WORD}++(?:[.-]{_WORD}++)*+",
    rf"(?<!{_WORD}|&)#\w++#?",
    r"(?<!\w)[A-Z]:(?:\\[\w.-]*\w)++|(?<![\w+])\+\d[\d ()/-]{5,20}\d",
    r"(?<![^\s(])(?:~|\.\.?)?(?:/[\w.-]*\w){2,}+/?",
)
_PLACEHOLDERS = (
    r"\{\{[^{}]{0,200}+\}\}|\{%[^{}]{0,200}+\}|[$%#]?\{[^{}\s]{0,200}+\}",
    r"%[A-Z_]{2,40}+%|%%|(?<!\d)%(?:\d{1,3}\$|\(\w{1,60}\))?[-+#]?\d{0,3}(?:\.\d{1,3})?"
    r"(?:ll?|h|z)?[sdifuxXegcr@](?![a-z]{3})|(?<!\d)%\d{1,2}(?!\d)",
    rf"(?<!{_WORD})\$[A-Za-z_]{_WORD}*+",
    r"\\[nt]",
    r"&(?!(?:amp|lt|gt|apos|quot|#(?:124|91|93|0|1[123]));)(?:[A-Za-z]\w{1,30}|#x?\w{1,6});",
    rf"[{PRIVATE}]",
)

ADDRESS_OR_PLACEHOLDER = regex.compile("|".join((*_ADDRESSES, *_PLACEHOLDERS)), regex.V1)
ADDRESS_SIGN = regex.compile(rf"[/\\@#+{{%$&{PRIVATE}]|www\.|mailto:", regex.I)
"""Each of those has one of these, which is far quicker to look for."""
ESCAPE = regex.compile("&(?:amp|lt|gt);")
"""In a line with tags, these must stay escaped."""
IDENTIFIER = regex.compile(rf"(?<!{_WORD})(?=_*+[^\W_]++_++[^\W_]){_WORD}++", regex.V1)
"""A name such as `file_name`, which a tokeniser would cut."""
NUMBER = regex.compile(
    rf"(?<![{_WORD}.,/-])(?:"
    r"[1-9]\d{0,2}(?:[ \xa0\u202f\u2009]\d{3}(?!\d))++(?:[.,]\d++)?"  # 10 000
    r"|\d{1,4}-\d\d?-\d{1,4}(?:T[\d:.+-]*\dZ?)?"  # 2031-03-17
    r"|\d++(?:[.,:/–]\d++)++"  # 12.500,75 or 11:45
    rf"|[{_WORD}-]++(?<=\d)/\d[{_WORD}/-]*+"  # A5-0123/2001
    rf")(?!{_WORD}|-\p{{L}})",
    regex.V1,
)
"""Digits with marks between them. A plain whole number is a word like any other."""
