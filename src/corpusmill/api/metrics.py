"""The ledger's figures as Prometheus text. They come from counters, so a scrape is cheap at any size."""

from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from corpusmill.api import streams
from corpusmill.api.runs import list_runs
from corpusmill.errors import CorpusmillError
from corpusmill.ledger import corpora, reports, runs, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.schema.runs import runs as runs_table

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


def prometheus_text(corpus: str | None = None) -> str:
    """Of one corpus, or of all."""
    return generate_latest(_Ledger(corpus)).decode()


class _Ledger(Collector):
    def __init__(self, corpus: str | None) -> None:
        self._corpus = corpus

    def collect(self) -> Iterator[Metric]:
        # Looking at them is what ends the runs whose process has died.
        running = list_runs(self._corpus, state="running")
        with open_ledger().reading() as connection:
            name = self._corpus
            found = corpora.all_corpora(connection) if name is None else [corpora.get(connection, name)]
            yield from _results(connection, found)
            yield from _runs(connection, found)
        progress = _gauge("run_progress", "A running run's work.", "corpus", "run", "step", "measure")
        for run in running:
            for step, counts in run.progress.items():
                progress.add_metric([run.corpus, str(run.id), step, "done"], counts.done)
                progress.add_metric([run.corpus, str(run.id), step, "total"], counts.total)
        yield progress
        yield from _enrichment(self._corpus)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"corpusmill_{name}", meaning, labels=labels)


def _counter(name: str, meaning: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"corpusmill_{name}", meaning, labels=labels)


def _results(connection: Connection, found: list[corpora.Corpus]) -> list[Metric]:
    documents = _gauge("documents", "Documents in the corpus.", "corpus")
    results = _gauge("results", "Documents by status.", "corpus", "service", "status")
    messages = _gauge("messages", "Messages in the current results.", "corpus", "service", "severity")
    own = _counter("service_count", "What a service counts itself.", "corpus", "service", "name")
    for corpus in found:
        documents.add_metric([corpus.name], corpus.documents)
        for service, track in tracks.tracks_of(connection, corpus.id).items():
            if not track.version:
                continue
            for status, count in reports.statuses(connection, track, corpus.documents).items():
                results.add_metric([corpus.name, service, status], count)
            for row in reports.children(connection, track, ()):
                if row["messages"]:
                    messages.add_metric([corpus.name, service, row["name"]], row["messages"])
            for name, value in runs.metrics_of(connection, track.id).items():
                own.add_metric([corpus.name, service, name], value)
    return [documents, results, messages, own]


def _runs(connection: Connection, found: list[corpora.Corpus]) -> list[Metric]:
    counts = _gauge("runs", "Recorded runs.", "corpus", "kind", "state")
    ended = _gauge("last_run_timestamp_seconds", "When the last such run ended.", "corpus", "kind", "state")
    names = {corpus.id: corpus.name for corpus in found}
    group = (runs_table.c.corpus_id, runs_table.c.kind, runs_table.c.state)
    query = select(*group, func.count(), func.max(runs_table.c.finished)).group_by(*group)
    for corpus_id, kind, state, count, finished in connection.execute(query):
        if corpus_id in names:
            counts.add_metric([names[corpus_id], kind, state], count)
            if finished:
                ended.add_metric([names[corpus_id], kind, state], finished)
    return [counts, ended]


def _enrichment(corpus: str | None) -> list[Metric]:
    counts = _counter(
        "enrichment",
        "The counters of pipes, functions and enrichers.",
        "corpus",
        "family",
        "subject",
        "metric",
    )
    lag = _gauge("stream_lag", "Records that wait for a processor.", "corpus", "stream", "processor")
    failed = _gauge("stream_failed", "Records that a processor gave up on.", "corpus", "stream", "processor")
    up = _gauge("streams_up", "Whether the streams could be read.")
    try:
        for row in streams.enrichment_metrics(corpus):
            counts.add_metric([row["corpus"], row["family"], row["subject"], row["metric"]], row["value"])
        for row in streams.lag(corpus):
            if row["processor"]:
                lag.add_metric([row["corpus"], row["stream"], row["processor"]], row["lag"])
                failed.add_metric([row["corpus"], row["stream"], row["processor"]], row["failed"])
    except CorpusmillError:
        up.add_metric([], 0)
    else:
        up.add_metric([], 1)
    return [counts, lag, failed, up]
