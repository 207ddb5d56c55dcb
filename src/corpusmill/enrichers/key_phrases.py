"""Key phrases, by how often and how early runs of content words occur. No model is needed."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import regex

from corpusmill.enrichers.findings import Label

MAX_WORDS = 4
_WEIGHT_BY_LENGTH = (0.0, 1.0, 3.0, 4.0, 4.0)
"""Longer phrases are rarer and say more."""
_CANDIDATES = 500
_LANGUAGE_SAMPLE = 5000

_NOT_PROSE = re.compile(r"\$\$[^$]*\$\$|\$[^$\s](?:[^$\n]*[^$\s])?\$(?!\d)|\\[a-zA-Z]+|https?://\S+")
# Scripts without spaces are cut where the script changes. Anything else that is no word ends a phrase.
_TOKEN = regex.compile(
    r"(\p{Han}+|[\p{Katakana}ー]+|(?!\p{Hiragana})\p{L}(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])[\p{L}\p{M}\d]"
    r"|[-'’](?=\p{L}))*)|\n\s*\n|\d[\p{L}\d]*|\S"
)
_ELISION = re.compile(r"^(?:[cdjlmnst]|qu)'|'s$", re.IGNORECASE)

Key = tuple[str, ...]


def key_phrases(text: str, count: int, language: str = "") -> list[Label]:
    """The best phrase has the confidence 1, and the others the root of their share of its score."""
    prose = _NOT_PROSE.sub(" . ", text)
    language = language or _identifier().classify(prose[:_LANGUAGE_SAMPLE])[0]
    spellings: defaultdict[Key, Counter[str]] = defaultdict(Counter)
    first_seen: dict[Key, int] = {}
    whole: set[Key] = set()
    for place, run in enumerate(_runs(prose, _stop_words(language))):
        stems = tuple(_stem(word) for word in run)
        whole.add(stems)
        for start in range(len(run)):
            for end in range(start + 1, min(start + MAX_WORDS, len(run)) + 1):
                spellings[stems[start:end]][" ".join(run[start:end])] += 1
                first_seen.setdefault(stems[start:end], place)
    frequency = {key: forms.total() for key, forms in spellings.items()}
    scores = {
        key: times**0.8
        * _WEIGHT_BY_LENGTH[len(key)]
        * (1 + 1 / math.log2(2 + first_seen[key]))
        / (1 + (times == 1))
        for key, times in frequency.items()
        if key in whole or times > 1
    }
    chosen = _distinct(sorted(scores, key=lambda key: -scores[key])[:_CANDIDATES], frequency)[:count]
    return [
        Label(spellings[key].most_common(1)[0][0], round(math.sqrt(scores[key] / scores[chosen[0]]), 3))
        for key in chosen
    ]


def _runs(prose: str, stop_words: frozenset[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for word in [*_TOKEN.findall(prose.replace("’", "'")), ""]:
        bare = _ELISION.sub("", word) if "'" in word else word
        if len(bare) > 1 and stop_words.isdisjoint((word.lower(), bare.lower())):
            run.append(word if word.endswith("'s") else bare)
        elif run:
            yield run
            run = []


def _stem(word: str) -> str:
    """Enough to count a plural with its singular."""
    return word.lower().removesuffix("s") if len(word) > 3 else word.lower()


def _distinct(ranked: list[Key], frequency: dict[Key, int]) -> list[Key]:
    """Without a phrase that mostly occurs inside a longer one, or that is much like a better one."""
    inner = {
        key[start:end]
        for key in ranked
        for start in range(len(key))
        for end in range(start + 1, len(key) + 1)
        if end - start < len(key) and frequency[key] > 0.6 * frequency[key[start:end]]
    }
    chosen: list[Key] = []
    for key in ranked:
        if key not in inner and all(len({*key} & {*other}) <= len({*key, *other}) / 2 for other in chosen):
            chosen.append(key)
    return chosen


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


@cache
def _stop_words(language: str) -> frozenset[str]:
    # The usual English lists take in words such as "group", "ring" and "number", which are subjects here.
    words = set(Path(__file__).with_name("english_stop_words.txt").read_text(encoding="utf-8").split())
    if language != "en":
        import stopwordsiso

        words |= stopwordsiso.stopwords(language)
    return frozenset(words)
