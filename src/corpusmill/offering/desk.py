"""CorTeX's jobs and replies from the worker's side. The service runs in a supervised process."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from corpusmill import format_names
from corpusmill.assignments import assign
from corpusmill.document import Document
from corpusmill.errors import DocumentError, UsageError
from corpusmill.model import Content, Outcome, Status
from corpusmill.providers import cortex, provider_class
from corpusmill.registry import Registry
from corpusmill.service import Service, declared
from corpusmill.supervision import gate
from corpusmill.supervision.crew import Crew
from corpusmill.supervision.frames import Input
from corpusmill.work import Assignment

_NO_ENTRY = "document"


class Desk:
    """Safe to share between threads. The service keeps its own options: a job cannot set any."""

    def __init__(self, crew: Crew, assignment: Assignment, known: Mapping[str, Service]) -> None:
        self._crew, self._assignment, self._known = crew, assignment, known
        self.service = assignment.service

    def answer(self, workload: bytes) -> bytes:
        """Raises `UnavailableError` where the failure is not the document's."""
        is_zip = workload.startswith(b"PK")
        try:
            item = self._from_zip(workload) if is_zip else self._from_json(workload)
        except DocumentError as error:
            return self._reply(
                gate.ended(Status.FATAL, DocumentError("workload", "malformed", error.details)), is_zip
            )
        outcome = gate.turned_away(self.service, item.content)
        if outcome is None:
            [(_, outcome)] = self._crew.process(self._assignment, [item])
        return self._reply(outcome, is_zip)

    def _from_json(self, workload: bytes) -> Input:
        try:
            job = msgspec.json.decode(workload, type=dict[str, Any])
        except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
            raise cortex.malformed(f"The job is neither a JSON object nor a ZIP: {error}") from error
        texts = {name: value for name, value in job.items() if isinstance(value, str)}
        document = texts.get("document", texts.get("workload"))
        if document is None:
            raise cortex.malformed("The job has no `document`.")
        content = Content(document.encode(), texts.get("media_type") or self._presumed_type())
        outputs = {
            name: text.encode() for name, text in texts.items() if name in self._identifiers().values()
        }
        return self._input(texts.get("entry") or _NO_ENTRY, content, job.get("properties"), outputs)

    def _from_zip(self, workload: bytes) -> Input:
        files, label = cortex.unpack(workload, self._assignment.terms.memory // 2)
        outputs = {}
        for identifier in self._identifiers().values():
            for name in [
                name for name in files if name.startswith(cortex.PREREQUISITE_FOLDER.format(identifier))
            ]:
                outputs[identifier] = files.pop(name)
        media_type = label.media_type or self._presumed_type()
        main = label.name if label.name in files else _main_file(files, media_type)
        content = Content(files.pop(main), media_type, main, files or None)
        return self._input(label.entry or main, content, label.properties, outputs)

    def _identifiers(self) -> dict[str, str]:
        return {name: self._known[name].id for name in self.service.requires}

    def _presumed_type(self) -> str:
        """For a client that states none. CorTeX's corpora are TeX."""
        source = self._known.get(self.service.input)
        if source and source.output:
            return source.output
        return "text/x-tex" if self.service.takes("text/x-tex") else "text/plain"

    def _input(self, entry: str, content: Content, properties: object, outputs: Mapping[str, bytes]) -> Input:
        prerequisites = {}
        for name, identifier in self._identifiers().items():
            if identifier not in outputs:
                raise cortex.malformed(f"The job lacks {identifier}. Add {name} to the caller's `requires`.")
            prerequisites[name] = Content(outputs[identifier], self._known[name].output or "text/plain")
        given = properties if isinstance(properties, dict) else {}
        return Input(
            entry,
            content,
            declared(self.service.properties, given) if self.service.properties else None,
            prerequisites,
        )

    def _reply(self, outcome: Outcome, as_zip: bool) -> bytes:
        status = cortex.CODES.get(outcome.status, outcome.status.value)
        output = Document("", outcome.content) if outcome.content else None
        # JSON can carry neither bytes nor a bundle.
        if as_zip or (output and (output.content.files or not cortex.is_text(output))):
            files = {cortex.STATUS_FILE: str(status).encode(), cortex.LOG_FILE: outcome.log.encode()}
            label = cortex.Label(properties=outcome.properties or {})
            if output:
                label.media_type = output.media_type
                label.name = output.content.name or "index" + format_names.extension(output.media_type)
                files |= {name or label.name: data for name, data in output.files.items()}
            return cortex.pack(files, label)
        reply: dict[str, object] = {"status": status, "log": outcome.log}
        if output:
            reply[cortex.OUTPUT_FIELDS[self.service.kind][0]] = output.text
        if outcome.properties:
            reply["properties"] = outcome.properties
        return msgspec.json.encode(reply)


def _main_file(files: Mapping[str, bytes], media_type: str) -> str:
    """For a client that names none. The import's rules choose among TeX files."""
    if media_type == "text/x-tex":
        from corpusmill.sources.reading import read_path

        with tempfile.TemporaryDirectory(prefix="corpusmill-") as folder:
            archive = Path(folder, "entry.zip")
            archive.write_bytes(cortex.pack(files, cortex.Label()))
            names = [entry.outcome.content.name for entry in read_path(str(archive)) if entry.outcome.content]
        found = [path for path in files for name in names[:1] if f"/{path}".endswith(f"/{name}")]
        main = min(found, key=len, default=None)
    else:
        main = cortex.main_file(files, media_type, "")
    if main is None:
        raise cortex.malformed(f"The ZIP has no main file of the type {media_type}.")
    return main


@contextmanager
def open_desk(name: str, *, timeout: float | None = None, memory: int | None = None) -> Iterator[Desk]:
    """Start the service, so that a faulty one fails now and not at its first job."""
    registry = Registry()
    service, known = registry.get(name), registry.services
    if resources := [other for other in service.requires if known[other].kind == "aggregator"]:
        raise UsageError(
            f"{service.name} reads the resource of {resources[0]}, which stays with its corpus. "
            "Run it on a Dask worker instead."
        )
    # The caller cuts a document into fragments, if its signature has the XPath.
    service = msgspec.structs.replace(service, xpath="")
    assignment = assign(service, known, timeout=timeout, memory=memory)
    with provider_class(service).prepared(assignment.service) as started, Crew() as crew:
        assignment = msgspec.structs.replace(assignment, service=started)
        crew.width(assignment)
        yield Desk(crew, assignment, known)
