"""A document's type, facets and tags, which follow from its properties, its content and its enrichments."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from corpusmill.enrichment.choosing import Decision, Item, as_list, candidates, not_rejected
from corpusmill.enrichment.rules import FACETS, TAGS, TYPE, Rules, folded
from corpusmill.ledger import contents, results, tracks
from corpusmill.ledger.corpora import Corpus
from corpusmill.model import IMPORT, Properties

ENRICHMENT = "Enrichment"
MAX_TAG_LENGTH = 100
"""A longer label, such as a transcript, makes no tag."""
_TYPES = {"image": "Picture", "video": "Video", "audio": "Audio"}


def media_types(connection: Connection, corpus: Corpus, ids: Sequence[int]) -> dict[int, str]:
    """Of the documents as they were imported."""
    rows = results.fetch(connection, tracks.tracks_of(connection, corpus.id)[IMPORT].id, ids)
    return {row.document_id: content.media_type for row, content in contents.read(corpus, rows.values())}


def type_of(properties: Properties, media_type: str) -> str:
    stated = as_list(properties.get(TYPE))
    return str(stated[0]) if stated else _TYPES.get(media_type.partition("/")[0], "File")


def facets_of(properties: Properties, *, enriched: bool) -> list[str]:
    return list(dict.fromkeys(_words(properties.get(FACETS)) + [ENRICHMENT] * enriched))


def kinds_of(properties: Properties, media_type: str) -> tuple[str, ...]:
    """What an enriched document's thresholds go by."""
    return type_of(properties, media_type), *facets_of(properties, enriched=True)


def shown_labels(
    items: Sequence[Item], decided: Mapping[str, Decision], rules: Rules, kinds: tuple[str, ...]
) -> list[str]:
    """The items' labels and the suggestions that pass their threshold, less what people rejected."""
    rejected = {folded(label) for decision in decided.values() for label in decision.rejected}
    labels = [label for item in items for label, _ in item.labels if folded(label) not in rejected]
    for name, listed in candidates(items, rules, facets_only=False).items():
        threshold = rules.policy(name, kinds).suggest
        labels += [c.label for c in not_rejected(listed, decided.get(name)) if c.confidence > threshold]
    return list(dict.fromkeys(labels))


def tags_of(
    properties: Properties,
    items: Sequence[Item],
    decided: Mapping[str, Decision],
    rules: Rules,
    kinds: tuple[str, ...],
) -> list[str]:
    saved = [item for item in items if item.is_tags(rules)]
    labels = [label for label in shown_labels(saved, decided, rules, kinds) if len(label) <= MAX_TAG_LENGTH]
    return list(dict.fromkeys(_words(properties.get(TAGS)) + labels))


def _words(value: object) -> list[str]:
    """A table's cell holds a list as words with commas or semicolons between them."""
    listed = value.replace(";", ",").split(",") if isinstance(value, str) else as_list(value)
    return [word for item in listed if (word := str(item).strip())]
