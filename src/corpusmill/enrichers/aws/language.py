"""Comprehend and Translate. Their limits count bytes of UTF-8, and their scores run from 0 to 1."""

from corpusmill.document import Document
from corpusmill.enrichers.aws.account import Account, Reply
from corpusmill.enrichers.chunks import best_of, chunks, text_of
from corpusmill.enrichers.findings import Findings, Label, Tag

SENTIMENT_BYTES = 5_000
PHRASE_BYTES = 99_000
TRANSLATION_BYTES = 10_000
TRANSLATION_CONFIDENCE = 0.95
"""Translate gives none. This is Nuxeo AI's value."""


def _pieces(doc: Document, max_bytes: int) -> list[str]:
    return [piece for piece in chunks(text_of(doc), max_bytes) if piece.strip()]


def _comprehend(aws: Account, doc: Document, operation: str, expected: str, pieces: list[str]) -> list[Reply]:
    language = doc.options["language"]
    return [
        aws.ask(doc, f"comprehend.{operation}", expected, Text=piece, LanguageCode=language)
        for piece in pieces
    ]


def _raw(replies: list[Reply]) -> object:
    return replies[0] if len(replies) == 1 else replies


def text_sentiment(aws: Account, doc: Document) -> Findings:
    pieces = _pieces(doc, SENTIMENT_BYTES)
    replies = _comprehend(aws, doc, "detect_sentiment", "SentimentScore", pieces)
    length = sum(map(len, pieces))
    scores: dict[str, float] = {}
    for piece, reply in zip(pieces, replies, strict=True):
        for mood, score in reply["SentimentScore"].items():
            scores[mood] = scores.get(mood, 0) + score * len(piece) / length
    mood = max(scores, key=scores.__getitem__)
    return Findings(labels=[Label(mood.upper(), scores[mood])], raw=_raw(replies))


def text_keyphrase(aws: Account, doc: Document) -> Findings:
    replies = _comprehend(aws, doc, "detect_key_phrases", "KeyPhrases", _pieces(doc, PHRASE_BYTES))
    phrases = (Label(item["Text"], item["Score"]) for reply in replies for item in reply["KeyPhrases"])
    return Findings(labels=best_of(phrases), raw=_raw(replies))


def text_entities(aws: Account, doc: Document) -> Findings:
    replies = _comprehend(aws, doc, "detect_entities", "Entities", _pieces(doc, PHRASE_BYTES))
    items = [item for reply in replies for item in reply["Entities"]]
    tags = best_of(Tag(item["Text"], item["Score"], item["Type"].lower()) for item in items)
    return Findings(
        labels=best_of(Label(tag.label, tag.confidence) for tag in tags), tags=tags, raw=_raw(replies)
    )


def translate(aws: Account, doc: Document) -> Findings:
    languages = {"SourceLanguageCode": doc.options["source"], "TargetLanguageCode": doc.options["target"]}
    replies, translation = [], []
    for piece in _pieces(doc, TRANSLATION_BYTES):
        words = piece.rstrip()
        replies.append(aws.ask(doc, "translate.translate_text", "TranslatedText", Text=words, **languages))
        translation += [replies[-1]["TranslatedText"], piece[len(words) :]]
    return Findings(labels=[Label("".join(translation).strip(), TRANSLATION_CONFIDENCE)], raw=_raw(replies))
