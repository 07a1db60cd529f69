"""Users' text and numbers, made fit to show."""

import math
import re

# Control codes, line separators and the marks that reverse the direction of what follows them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_OBJECT_MEMBER = re.compile(
    r"__\w+__|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
)


def printable(text: str) -> str:
    """Put text on one line, spelling out the characters that would steer a terminal or break XML."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def chart_text(text: str) -> str:
    """Make text printable, and safe for Vega, which takes some words for members of a JavaScript object."""
    return f"{text} " if _OBJECT_MEMBER.fullmatch(text) else printable(text)


def decimal(value: float, digits: int = 2) -> str:
    """Write a number with so many decimals. What is undefined is empty, and zero has no sign."""
    return "" if math.isnan(value) else f"{value:z.{digits}f}"


def p_value(value: float) -> str:
    """Write a p-value to two significant digits. What is undefined is empty."""
    return "" if math.isnan(value) else f"{value:.2g}"
