"""The ways to print a reordered line."""

import json
from collections.abc import Callable

from mtcore.errors import line_error
from mtcore.text.tokens import split_tokens
from reorder.lop.kbest import Scored, format_lattice, swaps_between
from reorder.stream.structured_lines import ReorderedLine


def _with_positions(text: str, order: list[int]) -> str:
    """The tokens in their old order, each with its new position as a last factor."""
    moved = enumerate(zip(order, split_tokens(text), strict=True))
    return " ".join(token for _, token in sorted((old, f"{t}|{new}") for new, (old, t) in moved))


ORDER_FORMATS: dict[str, Callable[[str, list[int]], str]] = {
    "text": lambda text, order: text,
    "order": lambda text, order: " ".join(map(str, order)),
    "positions": _with_positions,
    "order-tab-text": lambda text, order: f"{' '.join(map(str, order))}\t{text}",
}
"""The formats that need only the reordered text and its order."""


def format_line(form: str, number: int, line: ReorderedLine, nbest: int) -> list[str]:
    """The output for input line `number`, counted from 0. Several orders make an n-best list."""
    if form == "explain":
        return _explain(line)
    if form in ("lattice", "positions") and any(chunk.has_markup for chunk in line.chunks):
        problem = f"the format {form} cannot hold markup"
        raise line_error("the input", number + 1, f"{problem}. Remove the tags, or give --plain.")
    if form == "lattice":
        return [_lattice(line)]
    found = [(line.text(o), line.token_order(o), round(score, 4) + 0.0) for score, o in line.orders]
    if form == "json":
        entries = [{"text": text, "order": order, "score": score} for text, order, score in found]
        listed = {"nbest": entries} if nbest > 1 else {}
        return [json.dumps(entries[0] | listed, ensure_ascii=False)]
    show = ORDER_FORMATS[form]
    if nbest == 1:
        return [show(text, order) for text, order, _ in found[:1]]
    return [f"{number} ||| {show(t, o)} ||| LOP0= {score} ||| {score}" for t, o, score in found]


def _lattice(line: ReorderedLine) -> str:
    tokens = split_tokens(" ".join(line.labels))
    return format_lattice(tokens, [Scored(s, tuple(line.token_order(o))) for s, o in line.orders])


def _explain(line: ReorderedLine) -> list[str]:
    best = line.orders[0]
    out = [f"in:  {' '.join(line.labels)}", f"out: {line.text(best.order)}"]
    for start, problem in line.problems:
        labels = line.labels[start : start + len(problem.matrix)]
        order = [index - start for index in best.order[start : start + len(labels)]]
        out += ["", "The reward for keeping the row before the column:"]
        out.append(" " * 12 + "".join(f"{label[:6]:>7}" for label in labels[1:]))
        for row, label in enumerate(labels[:-1]):
            cells = "".join(f"{value:7.2f}" for value in problem.matrix[row, row + 1 :])
            out.append(f"{label[:12]:<12}{' ' * 7 * row}{cells}")
        for run, passed, gain in swaps_between(problem, order):
            moved, jumped = (" ".join(labels[index] for index in part) for part in (run, passed))
            out.append(f"[{moved}] moves before [{jumped}]: {gain:+.2f}")
    return [*out, f"gain over the unchanged order, with neighbour rewards: {best.score:+.2f}", ""]
