"""Colours, as color and xcolor name and mix them. Only numbers reach the page."""

import re

from corpusmill.tex.bindings import core
from corpusmill.tex.engine import Engine

Color = tuple[float, ...]

_NAMED = {
    "black": "000000",
    "white": "ffffff",
    "red": "ff0000",
    "green": "00ff00",
    "blue": "0000ff",
    "cyan": "00ffff",
    "magenta": "ff00ff",
    "yellow": "ffff00",
    "gray": "808080",
    "darkgray": "404040",
    "lightgray": "bfbfbf",
    "brown": "bf8040",
    "olive": "808000",
    "orange": "ff8000",
    "pink": "ffbfbf",
    "purple": "bf0040",
    "teal": "008080",
    "violet": "800080",
    "lime": "bfff00",
    "maroon": "800000",
}
_NUMBER = re.compile(r"\d*\.?\d+")
_TOO_PALE = 2.6


class Palette(dict[str, Color]):
    """The document's own colours."""


def _in_model(model: str, text: str) -> Color | None:
    if model == "HTML":
        return (
            tuple(byte / 255 for byte in bytes.fromhex(text))
            if re.fullmatch("(?i)[0-9a-f]{6}", text)
            else None
        )
    numbers = [float(number[:12]) for number in _NUMBER.findall(text)]
    match model, len(numbers):
        case "rgb" | "RGB", 3:
            return tuple(min(1, number / (255 if model == "RGB" else 1)) for number in numbers)
        case "gray", 1:
            return (min(1, numbers[0]),) * 3
        case "cmyk", 4:
            return tuple(max(0, 1 - number - numbers[3]) for number in numbers[:3])
    return None


def _mixed(tex: Engine, expression: str) -> Color | None:
    def named(name: str) -> Color | None:
        return tex.state(Palette).get(name) or _in_model("HTML", _NAMED.get(name.lower(), ""))

    first, *rest = expression.split("!")
    color = named(first)
    for percent, name in zip(rest[::2], [*rest[1::2], "white"], strict=False):
        other, share = named(name), min(100, float(percent) if _NUMBER.fullmatch(percent) else 100) / 100
        color = (
            color and other and tuple(a * share + b * (1 - share) for a, b in zip(color, other, strict=True))
        )
    return color


def read_color(tex: Engine) -> str:
    """A CSS colour. Empty for black, and for one that needs a background that the page does not have."""
    model, text = tex.option(), tex.name()
    color = _in_model(model, text) if model else _mixed(tex, text)
    if not color or not 0 < sum(color) < _TOO_PALE:
        return ""
    return "#" + bytes(round(part * 255) for part in color).hex()


def _define(tex: Engine, name: str, color: Color | None) -> None:
    if color:
        tex.state(Palette)[name] = color


@core.command("definecolor providecolor")
def define_color(tex: Engine) -> None:
    tex.optional()
    _define(tex, tex.name(), _in_model(tex.name(), tex.name()))


core.command("colorlet")(lambda tex: _define(tex, tex.name(), _mixed(tex, tex.name())))
core.command("color")(lambda tex: tex.set_font("color", read_color(tex)))
