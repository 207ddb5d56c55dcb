"""A run is stopped, or one of its processes is killed."""

import os
import signal

import psutil
import pytest

import corpusmill
from support.dask_cluster import DaskCluster
from support.disturbing import IN_FLIGHT
from support.waiting import wait_until


def test_the_command_is_killed(job, undisturbed):
    job.start_and_hold()
    job.process.kill()
    job.ends(-signal.SIGKILL)
    job.has_stopped("crashed")
    job.finishes_as(undisturbed)


def test_the_command_is_killed_around_its_commits(job, undisturbed):
    # The first changes are the import's; after the sixth they are results.
    points = [job.random.randint(5, 8), job.random.randint(6, 9), job.random.randint(6, 9)]
    for point, side in zip(points, ["", "+", job.random.choice(["", "+"])], strict=True):
        job.start(KILL_AT_CHANGE=f"{point}{side}")
        job.ends(-signal.SIGKILL)
    wait_until(lambda: not job.leftovers())
    job.finishes_as(undisturbed, repeats=len(points) * IN_FLIGHT)


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "cancel"])
def test_a_cancel_waits_for_no_document_and_keeps_finished_work(job, undisturbed, how):
    job.start_and_hold()
    if how == "cancel":
        corpusmill.cancel("notes")
    else:
        os.killpg(job.process.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGTERM)
    job.ends(1, "cancelled")
    job.has_stopped("cancelled")
    job.finishes_as(undisturbed)


def test_prefects_server_is_killed(job, undisturbed):
    job.start_and_hold(PREFECT_API_URL="")
    children = psutil.Process(job.process.pid).children()
    [server] = [child for child in children if "corpusmill.flows.prefect_process" in child.cmdline()]
    server.kill()
    job.release()
    job.ends(1, "Prefect's server went away")
    job.has_stopped("failed")
    job.finishes_as(undisturbed)


@pytest.fixture
def cluster(job, tmp_path):
    with DaskCluster(tmp_path / "cluster") as started:
        started.workers = [worker.wait() for worker in [started.add_worker(), started.add_worker()]]
        started.daemons = [started.scheduler, *started.workers]
        yield started


def test_a_worker_is_killed(job, undisturbed, cluster):
    job.start_and_hold("--scheduler", cluster.address)
    job.random.choice(cluster.workers).process.kill()
    job.release()
    job.ends(0)
    job.has_stopped("completed", besides=cluster.daemons)
    job.finishes_as(undisturbed)


def test_the_command_and_then_the_scheduler_are_killed_on_a_cluster(job, undisturbed, cluster):
    job.start_and_hold("--scheduler", cluster.address, CORPUSMILL_CLUSTER__LEASE="12")
    job.process.kill()
    job.has_stopped("crashed", besides=cluster.daemons)

    calls = job.calls.total()
    job.start("--scheduler", cluster.address, CORPUSMILL_CLUSTER__LEASE="12")
    wait_until(lambda: job.calls.total() > calls)
    cluster.scheduler.process.kill()
    job.ends(1, "scheduler went away")
    job.has_stopped("failed", besides=cluster.daemons)
    job.finishes_as(undisturbed, repeats=2 * IN_FLIGHT)


def test_a_flow_that_was_cut_off_past_its_lease_does_not_pass_for_finished(job, undisturbed, cluster):
    job.start_and_hold("--scheduler", cluster.address, CORPUSMILL_CLUSTER__LEASE="12")
    job.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: [process.pid for process in job.leftovers(cluster.daemons)] == [job.process.pid])
    job.process.send_signal(signal.SIGCONT)
    job.ends(1, "cluster.lease")
    job.has_stopped("failed", besides=cluster.daemons)
    job.finishes_as(undisturbed)
