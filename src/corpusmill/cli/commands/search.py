from typing import Any

from corpusmill.cli.options import Json
from corpusmill.cli.output import note, print_json
from corpusmill.log import printable

_WORTH_A_NOTE = 2000
_LINE_LENGTH = 500


def command(
    corpus: str,
    /,
    *query: str,
    label: str | None = None,
    model: str | None = None,
    min_confidence: float | None = None,
    filled: str | None = None,
    corrected: str | None = None,
    tag: str | None = None,
    type: str | None = None,
    where: list[str] | None = None,
    limit: int = 20,
    start: int = 0,
    json: Json = False,
) -> None:
    """Search documents, their properties, labels and tags.

    Parameters
    ----------
    query
        Words, "phrases" and beginnings*, with OR and NOT between them.
    label
        Only documents that an enricher gave this label.
    model
        Only labels from this enricher count.
    min_confidence
        Only labels with at least this confidence count.
    filled
        Only documents in which this property is autofilled; `any` for any.
    corrected
        Only documents in which this property is autocorrected; `any` for any.
    tag
        Only documents with this tag.
    type
        Only documents of this type, such as Picture.
    where
        NAME=VALUE; NAME=* for any value; NAME= for none. Can be repeated.
    """
    from corpusmill.api.search import search
    from corpusmill.cli.conditions import parse_conditions

    found = search(
        corpus,
        " ".join(query),
        label=label,
        model=model,
        min_confidence=min_confidence,
        filled="*" if filled == "any" else filled,
        corrected="*" if corrected == "any" else corrected,
        tag=tag,
        type=type,
        where=parse_conditions(where or ()),
        limit=limit,
        start=start,
        indexing=_announce,
    )
    if json:
        print_json(found)
        return
    for row in found["rows"]:
        _print_hit(row)
    more = f" For more, add --start {found['next']}." if found["next"] else ""
    print(f"{found['total']:,} document{' matches' if found['total'] == 1 else 's match'}.{more}")


def _announce(documents: int) -> None:
    if documents >= _WORTH_A_NOTE:
        note(f"Indexing {documents:,} documents first.")


def _print_hit(row: dict[str, Any]) -> None:
    labels = ", ".join(f"{found['label']} ({found['confidence']:.2f})" for found in row["labels"])
    lines = [
        printable(" ".join(text.split()), _LINE_LENGTH) for text in (row["title"], row["snippet"], labels)
    ]
    print("\n    ".join([printable(row["entry"], 2 * _LINE_LENGTH), *filter(None, lines)]), end="\n\n")
