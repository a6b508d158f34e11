"""Kernels that parse and print text as bytes, for tables with millions of lines.

Readers take a buffer that ends in LF, which stops every scan. Writers return the next position.
"""

import math
from typing import Any

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel

TAB = 9
LF = 10
CR = 13
SPACE = 32
PLUS, MINUS, POINT, ZERO, LOWER_E, UPPER_E, BAR = b"+-.0eE|"
NUMBER_BYTES = 16
"""The most bytes that `put_number` or `put_integer` writes, with a separator."""

_POWERS = 10.0 ** np.arange(-300, 301)


def as_array(data: bytes) -> Array:
    return np.frombuffer(bytearray(data), np.uint8)


@inline_kernel
def next_token(text: Array, position: int) -> tuple[int, int]:
    """Start and end of the next token. At the end of the line both are the index of its LF."""
    while text[position] == SPACE or text[position] == TAB or text[position] == CR:
        position += 1
    end = position
    while text[end] > SPACE or text[end] not in (SPACE, TAB, CR, LF):
        end += 1
    return position, end


@inline_kernel
def next_line(text: Array, position: int) -> int:
    while text[position] != LF:
        position += 1
    return position + 1


@inline_kernel
def _digits(text: Array, position: int, value: float) -> tuple[float, int]:
    while ZERO <= text[position] <= ZERO + 9:
        value = 10 * value + (text[position] - ZERO)
        position += 1
    return value, position


@inline_kernel
def _sign(text: Array, position: int) -> tuple[int, int]:
    if text[position] == MINUS:
        return -1, position + 1
    return 1, position + (text[position] == PLUS)


@inline_kernel
def parse_number(text: Array, start: int, end: int) -> float:
    """The decimal number that fills `text[start:end]`, or NaN."""
    sign, first = _sign(text, start)
    value, position = _digits(text, first, 0.0)
    digits = position - first
    exponent = 0.0
    if text[position] == POINT:
        value, stop = _digits(text, position + 1, value)
        exponent = position + 1 - stop
        digits = digits + stop - position - 1
        position = stop
    if text[position] == LOWER_E or text[position] == UPPER_E:
        direction, first = _sign(text, position + 1)
        power, position = _digits(text, first, 0.0)
        digits = min(digits, position - first)
        exponent = exponent + direction * power
    if digits == 0 or position != end or exponent > 30 or value > 1e100:
        return math.nan
    return sign * value * _POWERS[300 + int(max(exponent, -300))]


@inline_kernel
def put_byte(out: Array, position: int, byte: int) -> int:
    out[np.uint64(position)] = byte  # unsigned, so not checked for wrapping
    return position + 1


@inline_kernel
def put_bytes(out: Array, position: int, text: Array, start: int, end: int) -> int:
    for index in range(start, end):
        position = put_byte(out, position, text[np.uint64(index)])
    return position


@inline_kernel
def _put_digits(out: Array, position: int, value: int, width: int) -> int:
    for place in range(width - 1, -1, -1):
        rest: Any = np.int64(np.uint64(value) // np.uint64(10))  # unsigned division is faster
        put_byte(out, position + place, ZERO + value - 10 * rest)
        value = rest
    return position + width


@inline_kernel
def put_integer(out: Array, position: int, value: int) -> int:
    width = 1
    while value >= _POWERS[300 + width]:
        width += 1
    return _put_digits(out, position, value, width)


@inline_kernel
def put_number(out: Array, position: int, value: float, precision: int) -> int:
    """Print a number under a million in size like `%g`, to `precision` significant digits."""
    if value < 0:
        position = put_byte(out, position, MINUS)
        value = -value
    if value < 1e-280:
        return put_byte(out, position, ZERO)
    exponent = math.floor(math.log10(value))
    digits = int(value * _POWERS[299 + precision - exponent] + 0.5)
    if digits >= _POWERS[300 + precision]:
        digits = digits // 10
        exponent = exponent + 1
    decimals = precision - 1 - (exponent if exponent >= -4 else 0)
    while decimals > 0 and digits % 10 == 0:
        digits = digits // 10
        decimals = decimals - 1
    unit = int(_POWERS[300 + decimals] + 0.5)
    position = put_integer(out, position, digits // unit)
    if decimals > 0:
        position = _put_digits(out, put_byte(out, position, POINT), digits % unit, decimals)
    if exponent < -4:
        position = put_byte(out, put_byte(out, position, LOWER_E), MINUS)
        position = _put_digits(out, position, -exponent, 2 if exponent > -100 else 3)
    return position


@inline_kernel
def put_words(out: Array, position: int, words: Array, spellings: Ragged) -> int:
    """Print words, each followed by a space."""
    for word in words:
        start = spellings.offsets[word]
        end = spellings.offsets[word + 1]
        position = put_byte(out, put_bytes(out, position, spellings.values, start, end), SPACE)
    return position
