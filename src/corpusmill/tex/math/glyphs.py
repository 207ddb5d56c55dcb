r"""Symbols and alphabets that are named by one of TeX's fonts, as in `\mathchar"218`."""

import re
from string import ascii_lowercase, ascii_uppercase, digits

from corpusmill.tex.bindings import core
from corpusmill.tex.engine import Engine
from corpusmill.tex.math.formula import add_inline, argument
from corpusmill.tex.meanings import Character, Command, Symbol
from corpusmill.tex.primitives.definitions import install, read_character_definition
from corpusmill.tex.quantities import number_in, read_number
from corpusmill.tex.tokens import name_of

_GREEK = "ΓΔΘΛΞΠΣΥΦΨΩ"
_FAMILIES: list[list[str]] = [
    [*_GREEK, *"     ıȷ`´ˇ˘¯˚ ßæœøÆŒØ !     ", *"'()*+,-./", *digits, *":; = ? ", *ascii_uppercase, *"[ ]   ",
     *ascii_lowercase],
    [*_GREEK, *"αβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ↼↽⇀⇁  ▹◃", *digits, *".,</>⋆∂", *ascii_uppercase, *"♭♮♯⌣⌢ℓ",
     *ascii_lowercase, *"ıȷ℘"],
    [*"−⋅×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘∙≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝′∞∈∋△▽/ ∀∃¬∅ℜℑ⊤⊥ℵ",
     *(f"\\mathcal{{{letter}}}" for letter in ascii_uppercase),
     *"∪∩⊎∧∨⊢⊣⌊⌋⌈⌉", "\\{", "\\}", *"⟨⟩|‖↕⇕∖≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠"],
]  # fmt: skip
"""The roman, italic and symbol fonts. A space stands for a glyph that is no symbol on its own."""
_FAMILY_OF_FONT = {"operators": 0, "letters": 1, "symbols": 2}
_ALPHABETS = {
    r"pzc|rsfs|eus|cal|scr|cmsy": "\\mathcal",
    r"bb|msb|dsrom|dsss": "\\mathbb",
    r"euf|frak|goth": "\\mathfrak",
    r"ss|phv|sfdefault": "\\mathsf",
    r"tt|pcr": "\\mathtt",
    r"/(b|bx|sb|.bfdefault)/(it|sl)": "\\boldsymbol",
    r"/(b|bx|sb|.bfdefault)/": "\\mathbf",
    r"/(it|sl)$": "\\mathit",
    r"": "\\mathrm",
}
"""The first pattern that is found in `family/series/shape` names the alphabet."""
_ACCENTS = {
    0x12: "grave",
    0x13: "acute",
    0x14: "check",
    0x15: "breve",
    0x16: "bar",
    0x17: "mathring",
    0x5E: "hat",
    0x5F: "dot",
    0x7E: "tilde",
    0x7F: "ddot",
    0x17E: "vec",
    0x362: "widehat",
    0x365: "widetilde",
}


def _glyph(code: int) -> str:
    """TeX for math-core. Empty for the fonts that documents load themselves."""
    family, position = divmod(code % 0x1000, 0x100)
    return "".join(_FAMILIES[family][position : position + 1]).strip() if family < len(_FAMILIES) else ""


def _unknown(tex: Engine, name: str) -> str:
    math = tex.undefined(tex, name).math
    return math(tex) if math else ""


def _math_character(tex: Engine) -> str:
    code = read_number(tex)
    return _glyph(code) or _unknown(tex, f'\\mathchar"{code:04X}')


def _math_accent(tex: Engine) -> str:
    code = read_number(tex)
    if accent := _ACCENTS.get(code % 0x1000):
        return f"\\{accent}{{{argument(tex)}}}"
    return f"\\overset{{{_glyph(code)}}}{{{argument(tex)}}}"


core.in_math("mathchar", _math_character, read_number)
core.in_math("mathaccent", _math_accent, read_number)


@core.command("mathchardef")
def define_math_character(tex: Engine) -> None:
    name, code, globally = read_character_definition(tex)
    if not tex.known(name):
        meaning = Character("", code)
        meaning.math = lambda tex: _glyph(code) or _unknown(tex, name)
        install(tex, name, meaning, globally=globally)


@core.command("DeclareMathSymbol")
def declare_math_symbol(tex: Engine) -> None:
    """A symbol of an unknown font shows its name."""
    name, _, font = (name_of(tex.argument()) for _ in range(3))
    position = number_in(tex, tex.argument()) % 0x100
    if name in tex.meanings or tex.known(name):
        return
    source = _glyph(_FAMILY_OF_FONT.get(font, 0xF) * 0x100 + position)
    if font == "AMSb" and chr(position) in ascii_uppercase:
        source = f"\\mathbb{{{chr(position)}}}"

    def spelled(tex: Engine) -> str:
        return source

    install(tex, name, Command(lambda tex: add_inline(tex, spelled), spelled) if source else Symbol(name[1:]))


@core.command("DeclareMathAlphabet")
def declare_math_alphabet(tex: Engine) -> None:
    name, _, *font = (name_of(tex.argument()) for _ in range(5))
    alphabet = next(command for pattern, command in _ALPHABETS.items() if re.search(pattern, "/".join(font)))
    if name not in tex.meanings:
        install(tex, name, tex.builtins[alphabet])
