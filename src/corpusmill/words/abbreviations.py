"""Whether a full stop belongs to an abbreviation, an initial or a number in a list."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEVER_LAST = _words(
    """cf dr dra drs e.g eg i.e ie messrs mlle mme mr mrs prof profs sr sra viz vs w.r.t
    a.k.a bzw d.h vgl z.b p.ej c.-à-d т.е т.к напр проф акад ср"""
)
_SELDOM_LAST = _words(
    """al alg app appl approx apr astron astrophys aug ave biol bull ca ch chap chaps chem co col
    comm commun comput conf conj const cor corp dec def defn dept ed eds eq eqn eqns eqs etc ex exp feb
    fig figs ibid inc incl inst int intl jan jr jul jun lem lett ltd mag mech mod mon ms mt natl nos nov
    nucl oct op ph.d phys pp proc prog prop pt publ ref refs rem rep res resp rev sci sec secs sect sects
    sep sept ser soc st stat subsec supp suppl symp tab tabs tbl th theor thm thms trans univ viz vol vols
    acad adv am amer ann anal geom math meth instrum astr akad comp dokl jour eur jpn sov
    brit cond dyn evol gen grav izv magn mol nat opt philos spectrosc tech
    abb bd kap nr pág págs núm éq ec рис табл гл см стр им др"""
)
_BEFORE_NUMBERS = _words("art max min no not p par para pos v cap")
_SENTENCE_STARTERS = _words(
    """A After All Also Although An Another As At Because Before Both But By Consider Each Finally First
    For From Further Furthermore Given He Hence Her Here His However I If In Indeed Instead It Its Let
    Many Moreover Most Next Note Now On Once One Other Our She Similarly Since So Some Such Suppose That
    The Their Then There Therefore These They This Those Thus To Using We What When Where While With Yet
    You El En Es La Las Los Por Ce Dans Il Le Les Nous Pour Das Der Die Wir В Для Мы На При Это"""
)
_LAST = re.compile(r"[\w.'’-]+")
_NEXT = re.compile(r"\w++(?![.'’])")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.-?)+[^\W\d]")
_LIST_NUMBER = re.compile(r"\s*(?:\d{1,3}(?:\.\d{1,3})*|[IVX]{1,4})")


def continues(before: str, after: str, *, opens_block: bool) -> bool:
    """Whether a sentence goes on past the full stop between these texts, though `after` could start one."""
    backwards = _LAST.match(before[::-1])
    if not backwards:
        return False
    word = backwards[0][::-1].lower()
    if word in _NEVER_LAST or (opens_block and _LIST_NUMBER.fullmatch(before)):
        return True
    if word in _BEFORE_NUMBERS and after[0].isdigit():
        return True
    if word in _SELDOM_LAST or (len(word) == 1 and word.isalpha()) or _DOTTED.fullmatch(word):
        following = _NEXT.match(after)
        if following and following[0] in _SENTENCE_STARTERS:
            # "App. A" and "Phys. Rev. A" name something, "and so on etc. A new" does not.
            return len(following[0]) == 1 and word != "etc" and len(word) > 1
        # A small letter is more often a variable or a unit than an initial.
        return not (after[0].isupper() and (word == "etc" or (len(word) == 1 and before[-1].islower())))
    return False
