"""babel: the main language's headings, and the shorthands of German and Russian."""

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.engine import Engine
from corpusmill.tex.lexer import ACTIVE
from corpusmill.tex.meanings import Command, Macro
from corpusmill.tex.primitives.files import Packages
from corpusmill.tex.tokens import active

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

bindings = Bindings()


def _shorthand(tex: Engine) -> None:
    if tex.take_all(list("---")):
        tex.write_characters("—")
        return
    following = tex.next_single()
    table = _GERMAN if tex.values["lang"] == "de" else _PUNCTUATION
    text = table.get('"' if following == active('"') else following)
    tex.write_characters("”" if text is None else text)
    tex.push([following] if following and text is None else [])


def _choose(tex: Engine, options: list[str]) -> None:
    """The last language named is the main one."""
    loaded = tex.state(Packages).loaded
    named = [*loaded.get("", []), *loaded, *sorted(options, key=lambda option: option.startswith("main="))]
    languages = [_WORDS[name] for option in named if (name := option.removeprefix("main=")) in _WORDS]
    if not languages:
        return
    tex.values["lang"], *words = languages[-1]
    for heading, word in zip(_HEADINGS, words, strict=False):
        tex.define(f"\\{heading}name", Macro(f"\\{heading}name", word.replace("~", " ")), globally=True)
    if tex.values["lang"] in ("de", "ru", "uk"):
        tex.define(active('"'), Command(_shorthand, lambda tex: '"'), globally=True)
        tex.set_lexer(tex.lexer.changed('"', ACTIVE), globally=True)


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
