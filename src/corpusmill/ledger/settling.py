"""Keep autofilled and autocorrected values in line with findings, people's decisions and the settings."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from corpusmill.enrichers import findings
from corpusmill.enrichment.choosing import AUTOFILL, SUGGESTED, Item, Proposal, candidates, item_of, propose
from corpusmill.enrichment.rules import Rules
from corpusmill.ledger import (
    changes,
    contents,
    corpora,
    edits,
    enrichments,
    profiles,
    properties,
    queueing,
    review,
    tracks,
)
from corpusmill.ledger.database import Change
from corpusmill.ledger.edits import Edit
from corpusmill.ledger.piping import Outlet
from corpusmill.ledger.properties import Value
from corpusmill.ledger.results import Replacement
from corpusmill.ledger.review import Revision
from corpusmill.ledger.tracks import Track
from corpusmill.model import IMPORT, PASSING, Status
from corpusmill.streams import events


class Settler:
    """Passes on, within one transaction, whatever changes a document's properties."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.corpus = corpora.by_id(change.connection, change.corpus_id)
        self.outlet = Outlet(change, self.corpus)

    @cached_property
    def rules(self) -> Rules:
        return Rules.load(self.corpus.name)

    @cached_property
    def _tracks(self) -> dict[str, Track]:
        return tracks.tracks_of(self.change.connection, self.corpus.id)

    def note_results(self, track: Track, replacements: Sequence[Replacement]) -> None:
        self.outlet.note_results(track, replacements)
        if track.service == IMPORT:
            self.forget([old.document_id for old, new in replacements if old and not new])
        self._note_found_properties(track, replacements)
        if track.kind == "enricher":
            self.save(self._items_in(track, replacements))

    def _note_found_properties(self, track: Track, replacements: Sequence[Replacement]) -> None:
        differing = [(o, n) for o, n in replacements if n and n.properties != (o.properties if o else None)]
        ids = [new.document_id for _, new in differing]
        changes.record(self.change, changes.PROPERTIES, ids)
        if track.service == IMPORT:
            # A new document is queued for every service as it is, and has its own event.
            differing = [(old, new) for old, new in differing if old]
        if self.outlet.wants(events.PROPERTY_CHANGED) or any(t.properties for t in self._tracks.values()):
            changed: dict[str, list[int]] = defaultdict(list)
            for old, new in differing:
                before, after = old.found_properties if old else {}, new.found_properties
                for name in before | after:
                    if before.get(name) != after.get(name):
                        changed[name].append(new.document_id)
            self.pass_on(changed, track.service)
        if differing and enrichments.exist(self.change.connection, self.corpus.id):
            self.settle([new.document_id for _, new in differing])

    def _items_in(
        self, track: Track, replacements: Sequence[Replacement]
    ) -> dict[enrichments.Key, Item | None]:
        items: dict[enrichments.Key, Item | None] = {}
        for old, new in replacements:
            failed = new is not None and new.status in (Status.ERROR, Status.FATAL)
            # A failed call on the same input says nothing against what was found before.
            if old and not (new and failed and new.inputs == old.inputs):
                items[old.document_id, track.service, ""] = None
        passed = (new for _, new in replacements if new and new.status in PASSING)
        for row, content in contents.read(self.corpus, passed):
            assert isinstance(content.data, bytes)
            item = item_of(track.service, "", row.code or track.code, findings.decode(content.data))
            items[row.document_id, track.service, ""] = item if item.labels or item.suggestions else None
        return items

    def save(
        self,
        items: Mapping[enrichments.Key, Item | None],
        whole: Mapping[enrichments.Key, str] | None = None,
    ) -> None:
        """Store what enrichers found, and apply it. `whole` has the findings that no pack holds."""
        changed = enrichments.replace(self.change, items, whole)
        self.settle(list({id: None for id, _, _ in changed}))
        if self.outlet.wants(events.ENRICHED) and self.rules.settings.raise_event:
            raised = [(key[0], {"data": _gist(item)}) for key in changed if (item := items[key])]
            self.outlet.send(events.ENRICHED, raised)

    def forget(self, ids: Sequence[int]) -> None:
        """Drop what the models said about documents that are gone."""
        stored = enrichments.items_of(self.change.connection, ids)
        gone = dict.fromkeys((id, item.model, item.inputs) for id, items in stored.items() for item in items)
        enrichments.replace(self.change, gone)
        proposed = properties.proposals_of(self.change.connection, ids)
        review.write(
            self.change,
            [Revision(id, name, old, None) for id, found in proposed.items() for name, old in found.items()],
        )

    def settle(self, ids: Sequence[int], edited: str | None = None) -> int:
        """Work out the documents' proposals anew, and return how many values changed.

        `edited` names a property whose change the caller records as a person's.
        """
        if not ids:
            return 0
        connection, rules = self.change.connection, self.rules
        offered = {
            id: candidates(items, rules) for id, items in enrichments.items_of(connection, ids).items()
        }
        before = properties.proposals_of(connection, ids)
        ids = [id for id in ids if offered.get(id) or id in before]
        own = properties.own_values(connection, list(self._tracks.values()), ids)
        decided, kinds = properties.decisions_of(connection, ids), self._kinds(ids)
        withheld = enrichments.withheld(connection, self.corpus.id)
        revisions = []
        for id in ids:
            listed, proposed = offered.get(id, {}), before.get(id, {})
            for name in listed | proposed:
                value = _own(own[id], name)
                new = propose(
                    listed.get(name, ()),
                    value,
                    decided[id].get(name) if id in decided else None,
                    rules.policy(name, kinds.get(id, ())),
                    many=rules.is_many(name, value),
                    withheld=withheld,
                )
                if new != proposed.get(name):
                    revisions.append(Revision(id, name, proposed.get(name), new))
        review.write(self.change, revisions)
        return self._record((revision for revision in revisions if revision.name != edited), own)

    def _kinds(self, ids: Sequence[int]) -> dict[int, tuple[str, ...]]:
        if not self.rules.depend_on_type:
            return {}
        connection = self.change.connection
        media_types = profiles.media_types(connection, self.corpus, ids)
        found = properties.values(connection, self.corpus.id, ids, automatic=False)
        return {id: profiles.kinds_of(properties.plain(found[id]), media_types.get(id, "")) for id in ids}

    def _record(self, revisions: Iterable[Revision], own: Mapping[int, Mapping[str, Value]]) -> int:
        """Enter the revisions that change a value into the history, and raise their events."""
        now, history = time.time(), []
        raised: dict[str, list[Edit]] = defaultdict(list)
        changed: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for id, name, old, new in revisions:
            old, new, under = _applied(old), _applied(new), _own(own[id], name)
            if (last := new or old) is None or (old and new and old[:3] == new[:3]):
                continue
            action, confidence = (new.state, new.confidence) if new else (edits.RESET, None)
            values = (old.value if old else under, new.value if new else under)
            history.append(
                Edit(self.corpus.id, id, name, now, action, False, last.model, confidence, *values)
            )
            raised[events.FILLED if last.state == AUTOFILL else events.CORRECTED].append(history[-1])
            # A service that cannot see the new model's value may have seen the old one's.
            changed["" if old and new and old.model != new.model else last.model][name].append(id)
        edits.add(self.change, history)
        changes.record(self.change, changes.PROPERTIES, {edit.document_id for edit in history})
        for event, listed in raised.items():
            if self.outlet.wants(event):
                self.outlet.send(event, [(edit.document_id, _fields(edit)) for edit in listed])
        for model, by_name in changed.items():
            self.pass_on(by_name, model, automatic=True)
        return len(history)

    def pass_on(
        self, changed: Mapping[str, Sequence[int]], origin: str = "", *, automatic: bool = False
    ) -> None:
        """Tell services and pipes of changed properties, given as the documents for each name."""
        waiting: dict[str, set[int]] = defaultdict(set)
        for name, ids in changed.items():
            for reader in properties.readers(self._tracks, name, origin, automatic=automatic):
                waiting[reader].update(ids)
        for reader, documents in waiting.items():
            queueing.queue(self.change, [reader], sorted(documents))
        if self.outlet.wants(events.PROPERTY_CHANGED):
            raised = [(id, {"property": name}) for name, ids in changed.items() for id in ids]
            self.outlet.send(events.PROPERTY_CHANGED, raised)


def _own(found: Mapping[str, Value], name: str) -> Any:
    return found[name].value if name in found else None


def _applied(proposal: Proposal | None) -> Proposal | None:
    return proposal if proposal and proposal.state != SUGGESTED else None


def _gist(item: Item) -> dict[str, Any]:
    return {
        "model": item.model,
        "kind": item.kind,
        "labels": [{"label": label, "confidence": confidence} for label, confidence in item.labels],
        "suggestions": [{"property": p, "label": label, "confidence": c} for p, label, c in item.suggestions],
    }


def _fields(edit: Edit) -> dict[str, Any]:
    data = {"value": edit.new_value, "previous": edit.old_value, "model": edit.author}
    return {"property": edit.name, "data": {**data, "confidence": edit.confidence}}
