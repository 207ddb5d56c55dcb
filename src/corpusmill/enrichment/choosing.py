"""Autofill and autocorrect.

A model's value lies over the document's own and never replaces it. So the outcome follows from the present
suggestions alone, and taking the model's value away is all that a reset needs.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from corpusmill.enrichers.findings import Findings
from corpusmill.enrichment.rules import Policy, Rules, folded

SOURCE, SERVICE, PERSON, CONFIRMED = "source", "service", "person", "confirmed"
AUTOFILL, AUTOCORRECT, SUGGESTED = "autofill", "autocorrect", "suggested"
MAX_NAME_LENGTH = 255


class Item(msgspec.Struct, array_like=True, gc=False):
    """What one enricher found in one of a document's inputs, without boxes, times and the raw reply."""

    model: str
    inputs: str
    """Empty for the enricher's result; for what came through a stream, the service whose output it saw."""
    code: int
    kind: str
    labels: list[tuple[str, float]]
    suggestions: list[tuple[str, str, float]]
    """Property, label and confidence."""
    saved_as: list[str] | None = None
    """`facet`, `tags` or both. None leaves it to the settings."""

    def is_facet(self, rules: Rules) -> bool:
        return rules.settings.save_facets if self.saved_as is None else "facet" in self.saved_as

    def is_tags(self, rules: Rules) -> bool:
        return rules.settings.save_tags if self.saved_as is None else "tags" in self.saved_as


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    """What people have said about one property of one document."""

    origin: str = ""
    """`person` or `confirmed` once someone has given it a value or cleared it."""
    value: Any = None
    rejected: tuple[str, ...] = ()
    author: str = ""
    time: float = 0.0


class Candidate(NamedTuple):
    label: str
    confidence: float
    model: str
    code: int


class Proposal(NamedTuple):
    state: str
    """`autofill` or `autocorrect` if it is the property's value, otherwise `suggested`."""
    value: Any
    model: str
    confidence: float
    """Of its least certain label."""


def is_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()


def is_empty(value: object) -> bool:
    return value is None or value in ([], {}) or (isinstance(value, str) and not value.strip())


def as_list(value: Any) -> list[Any]:
    return [] if is_empty(value) else value if isinstance(value, list) else [value]


def item_of(model: str, inputs: str, code: int, found: Findings) -> Item:
    labels = [(label.label, label.confidence) for label in found.labels]
    labels += [(tag.label, tag.confidence) for tag in found.tags]
    if len(labels) > 1:
        best = dict(sorted(labels, key=lambda pair: pair[1]))
        labels = sorted(((label, best[label]) for label in dict(labels)), key=lambda pair: -pair[1])
    suggestions = [(s.property, s.label, s.confidence) for s in found.suggestions if is_name(s.property)]
    return Item(model, inputs, code, found.kind, labels, suggestions)


def candidates(
    items: Iterable[Item], rules: Rules, *, facets_only: bool = True
) -> dict[str, list[Candidate]]:
    """By property, the most confident first, each label once for each model."""
    found: dict[str, list[Candidate]] = {}
    for item in items:
        if not facets_only or item.is_facet(rules):
            mapped = [(name, *label) for name in rules.targets.get(item.model, ()) for label in item.labels]
            for name, label, confidence in item.suggestions + mapped:
                if (term := rules.term(name, label)) is not None:
                    found.setdefault(name, []).append(Candidate(term, confidence, item.model, item.code))
    for name, listed in found.items():
        if len(listed) > 1:
            best: dict[tuple[str, str], Candidate] = {}
            for candidate in sorted(listed, key=lambda c: (-c.confidence, c.model)):
                best.setdefault((candidate.model, folded(candidate.label)), candidate)
            found[name] = list(best.values())
    return found


def not_rejected(listed: Sequence[Candidate], decision: Decision | None) -> Sequence[Candidate]:
    if not (decision and decision.rejected):
        return listed
    rejected = {folded(label) for label in decision.rejected}
    return [candidate for candidate in listed if folded(candidate.label) not in rejected]


def propose(
    listed: Sequence[Candidate],
    own: Any,
    decision: Decision | None,
    policy: Policy,
    *,
    many: bool,
    withheld: Collection[tuple[str, int]] = (),
) -> Proposal | None:
    """What the models make of a property whose value from the source or a service is `own`."""
    if decision and decision.origin:
        return None
    listed, held = not_rejected(listed, decision), as_list(own)
    applicable = [c for c in listed if (c.model, c.code) not in withheld] if withheld else listed
    state, threshold = (AUTOCORRECT, policy.autocorrect) if held else (AUTOFILL, policy.autofill)
    if not (chosen := _passing(applicable, threshold, many)):
        state, chosen = SUGGESTED, _passing(listed, policy.suggest, many)
    labels = [candidate.label for candidate in chosen]
    if held:
        known = {folded(value) for value in held}
        if many and state == SUGGESTED:
            # Accepting it should add to the list, not lose what is there.
            chosen = [candidate for candidate in chosen if folded(candidate.label) not in known]
            labels = held + [candidate.label for candidate in chosen]
        elif known == {folded(label) for label in labels}:
            return None
    if not chosen:
        return None
    return Proposal(state, labels if many else labels[0], chosen[0].model, chosen[-1].confidence)


def _passing(listed: Sequence[Candidate], threshold: float, many: bool) -> list[Candidate]:
    """The best label or, for a list, every passing label of the best model."""
    if not listed or listed[0].confidence <= threshold:
        return []
    best = listed[0]
    return [c for c in listed if c.model == best.model and c.confidence > threshold] if many else [best]
