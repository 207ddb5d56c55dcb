"""Run services on documents that are in hand, with no ledger, Prefect or Dask."""

from collections.abc import Iterable, Sequence

from corpusmill.model import IMPORT, Outcome, Properties
from corpusmill.sources.model import Entry
from corpusmill.supervision import gate
from corpusmill.supervision.crew import Crew
from corpusmill.supervision.frames import Input
from corpusmill.work import Assignment


def run_chain(
    crew: Crew, assignments: Iterable[Assignment], entries: Sequence[Entry]
) -> list[dict[str, Outcome]]:
    """Each entry's outcomes by service name. Prerequisites come first among the assignments."""
    outcomes = [{IMPORT: entry.outcome} for entry in entries]
    for assignment in assignments:
        service = assignment.service
        sources = [name for name in service.prerequisites if name not in assignment.resources]
        admitted: list[tuple[dict[str, Outcome], Input]] = []
        for entry, known in zip(entries, outcomes, strict=True):
            refusal = gate.held_back((name, known[name].status) for name in sources)
            contents = {name: content for name in sources if (content := known[name].content)}
            if refusal := refusal or gate.turned_away(service, contents[service.input]):
                known[service.name] = refusal
                continue
            properties = service.declared(_properties(known)) if service.properties else None
            admitted.append((known, Input(entry.id, contents.pop(service.input), properties, contents)))
        for index, outcome in crew.process(assignment, [item for _, item in admitted]):
            admitted[index][0][service.name] = outcome
    return outcomes


def _properties(outcomes: dict[str, Outcome]) -> Properties:
    return {
        name: value
        for outcome in reversed(outcomes.values())
        for name, value in (outcome.properties or {}).items()
    }
