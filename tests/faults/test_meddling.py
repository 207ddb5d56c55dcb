"""Someone else acts on the corpus during a run."""

from corpusmill.api import runs
from support.corpora import write_files
from support.disturbing import TEXTS


def test_the_source_changes(job, undisturbed):
    changed, added = job.random.sample(sorted(TEXTS), 2)
    write_files(job.source, {changed: "as it was before", "gone.txt": "soon gone"})
    (job.source / added).unlink()
    job.start_and_hold()
    write_files(job.source, {name: TEXTS[name] for name in (changed, added)})
    (job.source / "gone.txt").unlink()
    job.release()
    job.ends(0)
    job.finishes_as(undisturbed, repeats=2)


def test_a_second_run_is_refused_and_a_rerun_is_taken_up(job, undisturbed, cli):
    job.start_and_hold()
    assert "Another run is writing" in cli(*job.arguments, code=1).err
    again = [row["name"] for row in cli.json("report", "notes", "shout", "warning", "--entries")["rows"]]
    assert "stay queued" in cli("rerun", "notes", "shout", "warning", code=1).err
    job.release()
    job.ends(0)
    job.has_stopped("completed")
    assert again and all(job.calls[entry] == 2 for entry in again)
    job.finishes_as(undisturbed, repeats=15)
    assert len(runs.list_runs("notes")) == 1
