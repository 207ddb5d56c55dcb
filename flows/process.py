"""The `process` flow. A flow is pickled with each of its tasks, so its body only calls out."""

from prefect import flow
from prefect_dask.task_runners import DaskTaskRunner

from corpusmill.flows import executing
from corpusmill.flows.request import Request
from corpusmill.settings import parse_size


@flow(name="process", flow_run_name=executing.run_name, task_runner=DaskTaskRunner(), persist_result=False)
def process(
    source: str = "",
    services: tuple[str, ...] = (),
    name: str = "",
    workers: int | None = None,
    timeout: float | None = None,
    memory: str = "",
) -> None:
    """Import what is new or changed in a corpus, and run what is missing.

    Args:
        source: The name of a corpus, or a folder, archive, JSON Lines file or URL. By default, every corpus.
        services: The services to run, with their prerequisites. By default, those enabled on the corpus.
        name: A new corpus's name. By default, the last part of the source.
        workers: Documents at once. By default, one for each core.
        timeout: Seconds for each document. The corpus remembers it.
        memory: Memory for each document, such as 2GB. The corpus remembers it.
    """
    request = Request(
        source=source,
        name=name if name and source else None,
        services=tuple(services) or None,
        workers=workers,
        timeout=timeout,
        memory=parse_size(memory) if memory else None,
    )
    if source:
        executing.execute(request)
    else:
        executing.process_all(request)
