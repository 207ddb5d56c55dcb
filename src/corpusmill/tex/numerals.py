"""The ways to print a counter."""

from collections.abc import Callable
from string import ascii_lowercase

_ROMAN = list(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)


def roman(number: int) -> str:
    text, number = "", min(max(number, 0), 100_000)
    for value, letters in _ROMAN:
        times, number = divmod(number, value)
        text += letters * times
    return text


def _from(symbols: str) -> Callable[[int], str]:
    return lambda number: symbols[number - 1] if 0 < number <= len(symbols) else str(number or "")


STYLES: dict[str, Callable[[int], str]] = {
    "arabic": str,
    "roman": roman,
    "Roman": lambda number: roman(number).upper(),
    "alph": _from(ascii_lowercase),
    "Alph": _from(ascii_lowercase.upper()),
    "asbuk": _from("абвгдежзиклмнопрстуфхцчшщэюя"),
    "fnsymbol": _from("*†‡§¶‖"),
}
