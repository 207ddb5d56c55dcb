"""The `enrich` flow. A flow is pickled with each of its tasks, so its body only calls out."""

from prefect import flow
from prefect_dask.task_runners import DaskTaskRunner

from corpusmill.flows import enriching


@flow(name="enrich", flow_run_name=enriching.run_name, task_runner=DaskTaskRunner(), persist_result=False)
def enrich(
    corpus: str | None = None,
    services: list[str] | None = None,
    workers: int | None = None,
    retry: bool = False,
) -> None:
    """Run enrichers on the documents that lack a current result, and work off what waits in the streams.

    Args:
        corpus: The name of a corpus. By default, every corpus.
        services: The enrichers to run. By default, those in use on the corpus.
        workers: Documents at once. By default, one for each core.
        retry: Also try again the stream records that failed before.
    """
    if corpus:
        enriching.enrich_corpus(corpus, services, workers, retry)
    else:
        enriching.enrich_all(services, workers, retry)
