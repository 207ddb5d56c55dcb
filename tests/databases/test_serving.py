from corpusmill.api import pipelines, runs, users
from corpusmill.ledger import corpora, jobs
from corpusmill.ledger.database import open_ledger


def test_keys_pipelines_and_jobs(ledger_url):
    key = users.add_key("Zoë", "admin")
    users.save_user("Zoë", "admin")
    assert users.authenticate(users.open_session(key.key), "session").name == "Zoë"
    assert users.authenticate(key.key.swapcase(), "key") is None

    saved = pipelines.save_pipeline("kurz", {"ngrams": {"longest": 2}})
    assert pipelines.list_pipelines() == [saved]

    with open_ledger().writing() as connection:
        run_id = jobs.reserve(connection, "run", "Bücher", "Zoë")
        corpora.create(connection, "Bücher", "")
        jobs.end(connection, run_id, "completed", result={"documents": 1})
    [run] = runs.list_runs("Bücher", state="completed")
    assert (run.corpus, run.started_by, run.result) == ("Bücher", "Zoë", {"documents": 1})
