"""Open a corpus's index, brought up to date."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol

from corpusmill.errors import LockedError
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import Ledger
from corpusmill.ledger.locks import corpus_lock
from corpusmill.search.queries import Hit, Question, question_of
from corpusmill.search.settings import SearchSettings
from corpusmill.search.sheets import Backlog, Position, Sheet
from corpusmill.store.places import index_folder

_TURN_SECONDS = 600


class Index(Protocol):
    def position(self) -> Position | None: ...

    def update(self, sheets: Iterable[tuple[int, Sheet | None]], target: Position, *, afresh: bool) -> None:
        """The position is written last, so an update that was cut short is repeated."""

    def search(self, question: Question, start: int, limit: int) -> tuple[int, list[Hit]]:
        """The number of matches, and a page of them."""

    def matching_ids(self, question: Question) -> set[int]: ...


@contextmanager
def current_index(
    ledger: Ledger, corpus: Corpus, indexing: Callable[[int], None] | None = None
) -> Iterator[Index]:
    """`indexing` is told how many documents have to be indexed first."""
    settings = SearchSettings.load()
    with ExitStack() as stack:
        if settings.url:
            from corpusmill.search.outside import OutsideIndex

            index: Index = stack.enter_context(closing(OutsideIndex(settings, corpus.name)))
        else:
            from corpusmill.search.embedded import EmbeddedIndex

            index = EmbeddedIndex(index_folder(corpus.uid) / "search")
        reached = index.position()
        with ledger.reading() as connection:
            current = Backlog(connection, corpus.id, reached).empty
        if not current:
            _catch_up(ledger, corpus, index, indexing)
        yield index


def _catch_up(ledger: Ledger, corpus: Corpus, index: Index, indexing: Callable[[int], None] | None) -> None:
    try:
        with (
            corpus_lock(ledger, f"{corpus.name}\0search", patience=_TURN_SECONDS),
            ledger.reading() as connection,
        ):
            backlog = Backlog(connection, corpus.id, index.position())
            if not backlog.empty:
                ids = backlog.ids()
                if indexing:
                    indexing(len(ids))
                index.update(backlog.sheets(ids), backlog.target, afresh=backlog.afresh)
    except LockedError:
        raise LockedError(f"Another process is still indexing {corpus.name}. Search again later.") from None


def matching_ids(ledger: Ledger, corpus: Corpus, query: str) -> set[int]:
    question = question_of(query)
    with current_index(ledger, corpus) as index:
        return index.matching_ids(question)


def forget(corpus: str) -> None:
    """Delete a corpus's index on the search server, if one is set. The next search builds it anew."""
    if (settings := SearchSettings.load()).url:
        from corpusmill.search.outside import OutsideIndex

        with closing(OutsideIndex(settings, corpus)) as index:
            index.drop()
