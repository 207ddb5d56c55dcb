"""The `process` flow. A flow is pickled with each of its tasks, so its body only calls out."""

from prefect import flow
from prefect_dask import DaskTaskRunner

from corpusmill.flows import executing
from corpusmill.flows.request import Request


@flow(name="process", flow_run_name="process {source}", task_runner=DaskTaskRunner(), persist_result=False)
def process(source: str, services: list[str] | None = None) -> None:
    """Import what is new or changed in a corpus, and run what is missing.

    Args:
        source: The name of a corpus, or a folder, archive, JSON Lines file or URL.
        services: The services to run, with their prerequisites. By default, those enabled on the corpus.
    """
    executing.execute(Request(source=source, services=None if services is None else tuple(services)))
