"""Random histories, against a step-by-step rendering of Nuxeo AI's autofill and autocorrect."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from corpusmill.api import properties, review
from corpusmill.ledger import review as queue
from support.labelling import SUBJECT, Shelf, configure

labels = st.sampled_from(["algebra", "geometry", "logic"])
models = st.sampled_from(["first", "second"])
levels = st.sampled_from([0.5, 0.75, 0.8, 0.95])


@dataclass
class Reference:
    """It keeps marks and a history and writes into one value, where the ledger keeps layers."""

    value: str | None = None
    mark: str = "source"
    previous: str | None = None
    rejected: frozenset = frozenset()
    suggestions: dict = field(default_factory=dict)
    withheld: frozenset = frozenset()
    autofill: float = 0.75
    autocorrect: float = 1.0

    def best_over(self, threshold):
        ranked = [
            (-confidence, model, place, label)
            for model, found in self.suggestions.items()
            for place, (label, confidence) in enumerate(found.items())
            if confidence > threshold and label not in self.rejected and model not in self.withheld
        ]
        return min(ranked)[-1] if ranked else None

    def apply(self):
        if self.mark in ("person", "confirmed"):
            return
        if self.value is None or self.mark == "autofill":
            self.value = self.best_over(self.autofill)
            self.mark = "autofill" if self.value else "source"
            return
        if self.mark != "autocorrect":
            self.previous = self.value
        best = self.best_over(self.autocorrect)
        self.value, self.mark = (
            (best, "autocorrect") if best not in (None, self.previous) else (self.previous, "source")
        )


class Histories(RuleBasedStateMachine):
    numbers = count()

    def __init__(self):
        super().__init__()
        configure("")
        self.shelf, self.expected = Shelf(f"papers{next(self.numbers)}"), Reference()
        self.name, self.undoable = self.shelf.name, None
        self.shelf.add("a")

    def settle(self, undoable=None):
        self.expected.apply()
        self.undoable = undoable

    @initialize(label=labels, value=st.none() | labels, corrects=st.booleans())
    def start_with_a_confident_model(self, label, value, corrects):
        self.change_the_source(value, afresh=False)
        self.change_the_settings(0.75, 0.8, corrects)
        self.enrich("first", {label: 0.95})

    @rule(model=models, found=st.dictionaries(labels, levels, max_size=3))
    def enrich(self, model, found):
        self.shelf.suggest("a", model=model, **found)
        self.expected.suggestions[model] = found
        self.settle()

    @rule(value=st.none() | labels, afresh=st.booleans())
    def change_the_source(self, value, afresh):
        if afresh:
            self.shelf.overwrite()
            self.expected.suggestions = {}
        self.shelf.add("a", **{SUBJECT: value})
        if self.expected.mark not in ("person", "confirmed"):
            self.expected.value, self.expected.mark = value, "source"
        self.settle()

    @rule(autofill=levels, autocorrect=levels, corrects=st.booleans())
    def change_the_settings(self, autofill, autocorrect, corrects):
        self.shelf.reconfigure(
            f"[enrichment]\nautocorrect = {str(corrects).lower()}\n"
            f"threshold = {{ autofill = {autofill}, autocorrect = {autocorrect} }}"
        )
        self.expected.autofill, self.expected.autocorrect = autofill, autocorrect if corrects else 1.0
        self.settle()

    @rule(value=st.none() | labels, keep=st.sampled_from([False, False, True]))
    def edit(self, value, keep):
        before = replace(self.expected)
        properties.set_property(self.name, "a", SUBJECT, value)
        self.expected.value, self.expected.mark = value, "person"
        self.settle(before)
        if not keep:
            self.agrees()
            self.undo()

    @precondition(lambda self: self.expected.mark in ("autofill", "autocorrect"))
    @rule()
    def confirm(self):
        before = replace(self.expected)
        review.accept(self.name, "a", SUBJECT)
        self.expected.mark = "confirmed"
        self.settle(before)

    @rule(label=labels)
    def reject(self, label):
        before = replace(self.expected)
        review.reject(self.name, "a", SUBJECT, label)
        self.expected.rejected |= {label}
        self.settle(before)

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        properties.undo(self.name, "a")
        self.expected = self.undoable
        self.settle()

    @precondition(lambda self: self.expected.suggestions)
    @rule(data=st.data(), undone=st.booleans())
    def undo_or_redo_a_model(self, data, undone):
        model = data.draw(st.sampled_from(sorted(self.expected.suggestions)))
        (properties.undo_model if undone else properties.redo_model)(self.name, model)
        self.expected.withheld = self.expected.withheld - {model} | ({model} if undone else set())
        self.settle()

    @invariant()
    def agrees(self):
        found = self.shelf.value("a") or (None, None)
        assert found[0] == self.expected.value
        assert found[0] is None or found[1] == self.expected.mark

    @invariant()
    def counts_match_the_queue(self):
        with self.shelf.ledger.reading() as connection:
            rows = queue.page(connection, self.shelf.id, name=None, model=None, after=None, limit=10)
            assert not (rows and self.expected.mark in ("person", "confirmed"))
            assert queue.counts(connection, self.shelf.id) == Counter(
                (n, p.model, p.state) for _, n, p in rows
            )


def test_random_histories_follow_the_rules():
    run_state_machine_as_test(Histories, settings=settings(max_examples=30, stateful_step_count=15))
