"""The outputs that rows of the ledger point to."""

from collections.abc import Iterable, Iterator

from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.results import Result
from corpusmill.model import Content
from corpusmill.store.places import pack_folder


def read(corpus: Corpus, rows: Iterable[Result]) -> Iterator[tuple[Result, Content]]:
    """Those of the rows that have an output, in the order in which packs are read fastest."""
    stored = sorted((row for row in rows if row.digest is not None), key=lambda row: (row.pack, row.place))
    if not stored:
        return
    from corpusmill.store.packs import PackReader  # Arrow takes long to import.

    with PackReader(pack_folder(corpus.store, corpus.uid)) as reader:
        for row in stored:
            if content := reader.read(row.pack or 0, row.place).content:
                yield row, content
