"""A corpus whose results are put straight into a real ledger and real packs, with no flow."""

from corpusmill import Content, Document
from corpusmill.assignments import assign
from corpusmill.ledger import commits, corpora, imports, queueing, resources, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.schema.core import documents
from corpusmill.model import IMPORT, Outcome, Status
from corpusmill.resources import counting, parts, updating
from corpusmill.store.packs import PackWriter
from corpusmill.store.places import pack_folder
from corpusmill.supervision.crew import Crew
from corpusmill.tasks import records
from corpusmill.work import PackFacts, Summary


class StoredCorpus:
    def __init__(self, service, name="papers", store=""):
        self.service, self.name, self.ledger, self.ids = service, name, open_ledger(), {}
        with self.ledger.writing() as connection:
            self.corpus = corpora.create(connection, name, store)
        with self._changing() as change:
            tracks.save(change, service.name, kind=service.kind, prerequisites=[IMPORT])
            self.track = tracks.get(change.connection, self.corpus, service.name)

    def _changing(self):
        return self.ledger.changing(self.corpus.id)

    def put(self, outputs):
        """One pack, from a dict of entry to a Content, a Status, or what an aggregator would return."""
        with PackWriter(pack_folder(self.corpus.store, self.corpus.uid)) as pack, self._changing() as change:
            fresh = [
                (self._id(change, entry), 0, records.store(pack, entry, self._outcome(entry, output)))
                for entry, output in outputs.items()
            ]
            facts = PackFacts(id=pack.id, documents=len(fresh), size=pack.finish(), worker="test", started=0)
            commits.commit(change, 1, Summary(self.service.name, facts, fresh), code=0, as_of=change.number)

    def _outcome(self, entry, output):
        if isinstance(output, Status):
            return Outcome(output)
        if not isinstance(output, Content):
            output = parts.encode(self.service, Document(entry, ""), output)
        return Outcome(Status.OK, output)

    def _id(self, change, entry):
        if entry not in self.ids:
            (self.ids[entry],) = corpora.allocate_ids(change, 1)
            row = {"id": self.ids[entry], "corpus_id": self.corpus.id, "entry": entry}
            change.connection.execute(documents.insert().values(**row, unit_id=1, newness=""))
            corpora.count_documents(change, 1)
        return self.ids[entry]

    def remove(self, entry):
        with self._changing() as change:
            imports.remove_documents(change, 1, [self.ids[entry]])

    def queue(self, entry):
        with self._changing() as change:
            queueing.queue(change, [self.service.name], [self.ids[entry]], rerun=True)

    def merge(self, slots=2, spread=counting.in_turn):
        """Returns the resource. `self.manifest` is its manifest."""
        assignment = assign(self.service, {self.service.input: self.service}, timeout=120)
        with Crew() as crew:
            published = updating.update(self.ledger, self.corpus.id, assignment, lambda: crew, spread, slots)
        self.manifest = published.manifest
        return self.resource()

    def resource(self):
        with self.ledger.reading() as connection:
            return resources.open_resource(connection, self.corpus, self.track)
