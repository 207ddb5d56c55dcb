"""What a run does about its output place, and about stopping at the first error, at each of its stages."""

import re
import shlex
from collections.abc import Callable
from os import PathLike, fspath

from corpusmill.errors import CorpusmillError, UsageError
from corpusmill.flows import check_target, output_guard
from corpusmill.flows.output_place import OutputPlace
from corpusmill.flows.request import Output
from corpusmill.flows.session import Session
from corpusmill.ledger import corpora, results, selections, tracks
from corpusmill.ledger.documents import entries_of
from corpusmill.model import IMPORT, Status
from corpusmill.store.filesystems import normalise
from corpusmill.work import Summary

_EXTENSION = re.compile(r"(\.?\w[\w.+-]{0,30})?")
_FAILED = (Status.ERROR, Status.FATAL)


def output_of(
    url: str | PathLike[str] | None, extension: str, service: str, check_target: bool
) -> Output | None:
    if not url:
        if extension or service or check_target:
            raise UsageError("An output extension or service, and checking the target, need --output PLACE.")
        return None
    if not _EXTENSION.fullmatch(extension):
        raise UsageError(f"{extension!r} is no file extension. Write it like .xmi or txt.")
    return Output(normalise(fspath(url)), extension and f".{extension.lstrip('.')}", service, check_target)


def before_run(session: Session) -> None:
    if session.request.kind == "rerun":  # It is asked for one selection, and no more.
        return
    output = session.request.output
    if output and not session.request.read_source:  # Otherwise listing the sources has done this.
        with session.ledger.reading() as connection:
            sources = corpora.sources_of(connection, session.corpus.id)
        for source in sources:
            output_guard.places_in(session.ledger, source.url, session.request)
    place = OutputPlace(session, output) if output else None
    check_target.take_up_skipped(session, place if output and output.check_target else None)


def before_services(session: Session) -> Callable[[Summary], None]:
    """Once the import is over. Returns what to call with each summary that has been committed."""
    output, stopping = session.request.output, session.request.stop_on_error
    if stopping:
        _stop_if_import_failed(session)
    place = OutputPlace(session, output) if output else None
    if place and output:
        if output.check_target:
            check_target.skip_finished(session, place)
        place.deliverer.remove_outdated()

    def committed(summary: Summary) -> None:
        if place and summary.service == place.service:
            place.write(sorted([*summary.kept, *(id for id, _, _ in summary.fresh)]))
        for id, _, record in summary.fresh if stopping else ():
            if record.status in _FAILED:
                raise _stopped(session, summary.service, id, record.status)

    return committed


def after_run(session: Session) -> None:
    if session.request.output:
        OutputPlace(session, session.request.output).complete()


def _stop_if_import_failed(session: Session) -> None:
    with session.ledger.reading() as connection:
        track = tracks.get(connection, session.corpus, IMPORT)
        for status in _FAILED:
            for ids in selections.scan(connection, track, (status.value,)):
                for id, row in results.fetch(connection, track.id, ids).items():
                    if row.run_id == session.recorded_run:
                        raise _stopped(session, IMPORT, id, status)


def _stopped(session: Session, service: str, id: int, status: Status) -> CorpusmillError:
    with session.ledger.reading() as connection:
        entry = entries_of(connection, [id])[id]
    return CorpusmillError(
        f"Stopped at the first error: {service} ended as {status} on {entry}. For its log: corpusmill show "
        f"{session.corpus.name} {service} {shlex.quote(entry)} --log\n"
        "Finished work is kept; the same command goes on after it."
    )
