"""babel: the main language's headings, the shorthands of German and Russian, and Greek in Latin letters."""

import re
import unicodedata

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.engine import Engine
from corpusmill.tex.lexer import ACTIVE
from corpusmill.tex.meanings import Command, Macro
from corpusmill.tex.primitives.files import Packages
from corpusmill.tex.tokens import active, braced, is_text, literal

_HEADINGS = ["abstract", "contents", "ref", "bib", "figure", "table", "chapter", "appendix", "proof"]
_LANGUAGES = {
    "english american british USenglish UKenglish": "en",
    "german ngerman germanb austrian naustrian": "de Zusammenfassung Inhaltsverzeichnis Literatur "
    "Literaturverzeichnis Abbildung Tabelle Kapitel Anhang Beweis",
    "french francais frenchb": "fr Résumé Table~des~matières Références Bibliographie Figure Table Chapitre "
    "Annexe Démonstration",
    "spanish": "es Resumen Índice Referencias Bibliografía Figura Cuadro Capítulo Apéndice Demostración",
    "portuguese portuges brazil brazilian": "pt Resumo Sumário Referências Bibliografia Figura Tabela "
    "Capítulo Apêndice Demonstração",
    "italian": "it Sommario Indice Riferimenti~bibliografici Bibliografia Figura Tabella Capitolo Appendice "
    "Dimostrazione",
    "dutch": "nl Samenvatting Inhoudsopgave Referenties Bibliografie Figuur Tabel Hoofdstuk Bijlage Bewijs",
    "polish": "pl Streszczenie Spis~treści Literatura Bibliografia Rysunek Tabela Rozdział Dodatek Dowód",
    "russian": "ru Аннотация Содержание Список~литературы Литература Рис. Таблица Глава "
    "Приложение Доказательство",
    "ukrainian": "uk Анотація Зміст Література Бібліографія Рис. Табл. Розділ Додаток Доведення",
    "greek": "el Περίληψη Περιεχόμενα Αναφορές Βιβλιογραφία Σχήμα Πίνακας Κεφάλαιο Παράρτημα Απόδειξη",
}
_WORDS = {name: words.split() for names, words in _LANGUAGES.items() for name in names.split()}
_PUNCTUATION = dict(zip("`'<>=~", "„“«»--", strict=True)) | {"-": "", "|": "", '"': ""}
_GERMAN = dict(zip("aouAOUsz", "äöüÄÖÜßß", strict=True)) | _PUNCTUATION
_SPLIT_CONSONANTS = frozenset("cflmnprt")
"""Before these, German's quotation mark only says how the word is hyphenated."""
_GREEK = str.maketrans(
    "abgdezhjiklmnxoprsctufqywABGDEZHJIKLMNXOPRSTUFQYW", "αβγδεζηθικλμνξοπρσςτυφχψωΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ"
)
_GREEK_MARKS = {
    ">": "\u0313",
    "<": "\u0314",
    '"': "\u0308",
    "'": "\u0301",
    "`": "\u0300",
    "~": "\u0342",
    "|": "\u0345",
}
_GREEK_LETTER = re.compile(r"([<>\"'`~]{0,3})([A-Za-z])(\|?)")
_GREEK_WORD = re.compile(f"(?:{_GREEK_LETTER.pattern})+")

bindings = Bindings()


def _shorthand(tex: Engine) -> None:
    if tex.take_all(list("---")):
        tex.write_characters("—")
        return
    following = tex.next_single()
    table = _GERMAN if tex.values["lang"] == "de" else _PUNCTUATION
    text = table.get('"' if following == active('"') else following)
    tex.write_characters(
        ("" if table is _GERMAN and following in _SPLIT_CONSONANTS else "”") if text is None else text
    )
    tex.push([following] if following and text is None else [])


def _name_headings(tex: Engine, words: list[str], *, globally: bool = False) -> None:
    """A language without words is English, which the class has."""
    for index, heading in enumerate(_HEADINGS):
        name = f"\\{heading}name"
        if words:
            tex.define(name, Macro(name, words[index].replace("~", " ")), globally=globally)
        elif tex.values.get("translated"):
            tex.define(name, tex.builtins[name])
    tex.assign("translated", bool(words), globally=globally)


def _choose(tex: Engine, options: list[str]) -> None:
    """The last language named is the main one."""
    loaded = tex.state(Packages).loaded
    named = [*loaded.get("", []), *loaded, *sorted(options, key=lambda option: option.startswith("main="))]
    languages = [_WORDS[name] for option in named if (name := option.removeprefix("main=")) in _WORDS]
    if not languages:
        return
    tex.values["lang"], *words = languages[-1]
    _name_headings(tex, words, globally=True)
    if tex.values["lang"] in ("de", "ru", "uk"):
        tex.define(active('"'), Command(_shorthand, lambda tex: '"'), globally=True)
        tex.set_lexer(tex.lexer.changed('"', ACTIVE), globally=True)


def _greek_word(match: re.Match[str]) -> str:
    def letter(found: re.Match[str]) -> str:
        marks = sorted(found[1] + found[3], key=list(_GREEK_MARKS).index)
        return found[2].translate(_GREEK) + "".join(_GREEK_MARKS[mark] for mark in marks)

    return unicodedata.normalize("NFC", _GREEK_LETTER.sub(letter, re.sub(r"s$", "c", match[0])))


@bindings.command("textgreek")
def greek_text(tex: Engine) -> None:
    """Greek that is typed in Latin letters, with the accents before them."""
    tokens = tex.argument()
    if tokens and all(map(_is_greek_input, tokens)):
        tex.audit.excuse(tokens)
        tokens = literal(_GREEK_WORD.sub(_greek_word, "".join(tokens)))
    tex.push(braced(tokens))


def _is_greek_input(token: str) -> bool:
    return token == "~" or (is_text(token) and token.isascii())


@bindings.command("foreignlanguage")
def foreign_language(tex: Engine) -> None:
    tex.optional()
    if tex.name().endswith("greek"):
        greek_text(tex)


@bindings.command("selectlanguage")
def select_language(tex: Engine) -> None:
    _name_headings(tex, _WORDS.get(tex.name(), [""])[1:])


bindings.setup.append(_choose)
bindings.command("setmainlanguage setdefaultlanguage")(lambda tex: _choose(tex, [tex.option(), tex.name()]))
bindings.table(r"""
symbols: og «␣ fg ␣» glqq „ grqq “ glq ‚ grq ‘ flqq « frqq » ier er iere re ieme e No № no nº dq "
\up = \textsuperscript
\iflanguage :mmm = #3
\languagename = english
\shorthandoff \shorthandon \frenchbsetup \frenchsetup \setotherlanguage \setotherlanguages \spanishdecimal :om
\decimalpoint
""")
