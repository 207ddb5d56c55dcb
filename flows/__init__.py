"""Prefect flows. They plan, submit and commit; the work itself is in `corpusmill.tasks`."""
