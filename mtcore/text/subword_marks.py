"""Text that comes cut into subword pieces, marked as SentencePiece or subword-nmt marks them."""

from collections.abc import Collection, Sequence

WORD_START = "▁"
CONTINUES = "@@"


def later_pieces(tokens: Sequence[str]) -> list[bool]:
    """For each token, whether it continues the word before it."""
    if any(token.startswith(WORD_START) for token in tokens):
        return [k > 0 and not token.startswith(WORD_START) for k, token in enumerate(tokens)]
    return [k > 0 and tokens[k - 1].endswith(CONTINUES) for k in range(len(tokens))]


def whole_words(tokens: Sequence[str], phrase_starts: Collection[int] = ()) -> list[str]:
    """Each word's pieces as one unit, separated by spaces. With `phrase_starts`, each phrase's."""
    text = "".join(tokens)
    if not (phrase_starts or WORD_START in text or CONTINUES in text):
        return list(tokens)
    units: list[str] = []
    for k, (token, is_piece) in enumerate(zip(tokens, later_pieces(tokens), strict=True)):
        if units and (is_piece or (phrase_starts and k not in phrase_starts)):
            units[-1] += f" {token}"
        else:
            units.append(token)
    return units


def join_pieces(tokens: Sequence[str]) -> list[str]:
    """Undo the segmentation: merge the pieces into words and drop their marks."""
    units = whole_words(tokens)
    words = (unit.replace(f"{CONTINUES} ", "").replace(" ", "") for unit in units)
    return [bare for word in words if (bare := word.removeprefix(WORD_START))]
