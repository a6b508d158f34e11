"""Text that comes cut into subword pieces, marked as SentencePiece or subword-nmt marks them."""

from collections.abc import Sequence

WORD_START, CONTINUES = "▁", "@@"


def later_pieces(tokens: Sequence[str]) -> list[bool]:
    """For each token, whether it continues the word before it."""
    if any(token.startswith(WORD_START) for token in tokens):
        return [k > 0 and not token.startswith(WORD_START) for k, token in enumerate(tokens)]
    return [k > 0 and tokens[k - 1].endswith(CONTINUES) for k in range(len(tokens))]


def group_tokens(tokens: Sequence[str], joined: Sequence[bool]) -> list[str]:
    """Units with spaces inside them: a token that is `joined` goes with the one before it."""
    units: list[str] = []
    for token, is_joined in zip(tokens, joined, strict=True):
        if is_joined and units:
            units[-1] += f" {token}"
        else:
            units.append(token)
    return units


def join_pieces(tokens: Sequence[str]) -> list[str]:
    """The words that the pieces spell."""
    units = whole_words(tokens)
    words = (unit.replace(f"{CONTINUES} ", "").replace(" ", "") for unit in units)
    return [bare for word in words if (bare := word.removeprefix(WORD_START))]


def whole_words(tokens: Sequence[str]) -> list[str]:
    return group_tokens(tokens, later_pieces(tokens))
