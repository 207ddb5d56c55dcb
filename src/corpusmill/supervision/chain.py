"""Run a service on documents that are in hand, with no ledger, Prefect or Dask."""

from collections.abc import Sequence
from dataclasses import dataclass

from corpusmill.model import Outcome, Properties
from corpusmill.service import declared
from corpusmill.supervision import gate
from corpusmill.supervision.crew import Crew
from corpusmill.supervision.frames import Input
from corpusmill.work import Assignment


@dataclass(frozen=True)
class InHand:
    entry: str
    outcomes: dict[str, Outcome]
    """By service, from the import on."""

    @property
    def outcome(self) -> Outcome:
        """The last service's."""
        return next(reversed(self.outcomes.values()))

    @property
    def properties(self) -> Properties:
        found = (outcome.properties or {} for outcome in reversed(self.outcomes.values()))
        return {name: value for properties in found for name, value in properties.items()}


def run_in_hand(crew: Crew, assignment: Assignment, docs: Sequence[InHand]) -> None:
    """Add the service's outcome to each document, which must have those of its prerequisites."""
    service = assignment.service
    admitted: list[tuple[InHand, Input]] = []
    for doc in docs:
        known = {name: doc.outcomes[name] for name in assignment.sources}
        contents = {name: outcome.content for name, outcome in known.items() if outcome.content}
        refusal = gate.held_back((name, outcome.status) for name, outcome in known.items())
        if refusal := refusal or gate.turned_away(service, contents[service.input]):
            doc.outcomes[service.name] = refusal
        else:
            properties = declared(service.properties, doc.properties) if service.properties else None
            admitted.append((doc, Input(doc.entry, contents.pop(service.input), properties, contents)))
    for index, outcome in crew.process(assignment, [item for _, item in admitted]):
        admitted[index][0].outcomes[service.name] = outcome
