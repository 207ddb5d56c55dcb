"""Timings, metrics and Sentry's events, of one real run."""

import gzip
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from prometheus_client.parser import text_string_to_metric_families

import corpusmill
from corpusmill import alerts
from corpusmill.api import timings
from corpusmill.model import Status
from corpusmill.work import Record
from support.corpora import SAMPLE_SERVICES, write_files

TEXTS = {"slow": "sleep 1.5", "raises": "raise", "again": "raise", "dies": "exit", "skipped": "skip"}
TEXTS |= {f"plain{n}": "confidential words" for n in range(15)} | {"warns": "warning font x"}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(gzip.decompress(body).decode())
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def sentry(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies = []
        server.events = lambda: [json.loads(body.splitlines()[2]) for body in server.bodies]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("CORPUSMILL_SENTRY__DSN", f"http://key@127.0.0.1:{server.server_port}/1")
        monkeypatch.setattr(alerts, "_SEND_SECONDS", 60)
        yield server
        server.shutdown()


@pytest.fixture
def source(tmp_path, prefect):
    corpusmill.add_services(SAMPLE_SERVICES)
    return write_files(tmp_path / "notes", {f"{name}.txt": text for name, text in TEXTS.items()})


def test_timings_and_metrics(source, cli, monkeypatch):
    corpusmill.run(source, services=["length"], workers=2)
    frame = timings.timing_frame("notes")
    assert frame.groupby("service").size().to_dict() == {"import": 21, "upper": 21, "length": 21}
    upper = frame[frame.service == "upper"].set_index("entry")
    assert upper.error.dropna().to_dict() == {
        "raises.txt": "exception:ValueError",
        "again.txt": "exception:ValueError",
        "dies.txt": "crash:exit_3",
    }
    slow = upper.loc["slow.txt"]
    assert slow.process_seconds >= 1.5 and slow.memory > 1e6 and slow["size"] == 9 and slow.decode_seconds > 0
    assert ":" in slow.worker

    summary = cli.json("report", "notes", "upper", "--timings", "--limit", "3")
    processed = upper[upper.status != "skipped"].process_seconds
    assert summary["documents"] == 20
    assert [row["entry"] for row in summary["slowest"]] == list(processed.nlargest(3).index)
    assert summary["percentiles"]["process_seconds"]["p90"] == sorted(processed)[17]
    assert "slow.txt" in cli("report", "notes", "upper", "--timings").out
    assert "one service" in cli("report", "notes", "--timings", code=2).err

    paging = ("report", "notes", "upper", "--timings", "--entries", "--limit", "15")
    first = cli.json(*paging)
    second = cli.json(*paging, "--start", first["next"])
    assert [row["entry"] for row in first["rows"] + second["rows"]] == list(upper.index)
    assert "next" not in second and "--start" in cli(*paging).out

    histogram = timings.duration_histogram("notes", "upper")
    assert not histogram["sampled"] and histogram["percentiles"] == summary["percentiles"]["process_seconds"]
    assert sum(bin["documents"] for bin in histogram["bins"]) == 20
    assert histogram["bins"][-1]["low"] <= processed.max() < histogram["bins"][-1]["high"]
    monkeypatch.setattr(timings, "SAMPLE", 10)
    sample = timings.duration_histogram("notes", "upper")
    assert sample["sampled"] and 0 < sample["documents"] < 20

    families = text_string_to_metric_families(cli("metrics").out)
    samples = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert samples["corpusmill_documents", "notes"] == 21
    assert samples["corpusmill_results", "blocked", "length", "notes"] == 3
    assert samples["corpusmill_messages", "notes", "upper", "warning"] == 1
    assert samples["corpusmill_runs", "completed", "notes", "run"] == 1
    assert "No corpus" in cli("metrics", "other", code=2).err


def test_sentry_hears_of_crashes_and_faults_once_and_without_text(source, sentry, cli, tmp_path):
    cli("run", source, "--service", "upper")
    write_files(source, {"down.txt": f"needs {tmp_path}/never"})
    cli("run", source, "--service", "upper", code=1)
    source.rename(tmp_path / "away")
    cli("run", "notes", code=1)
    groups = sorted(tuple(event["fingerprint"]) for event in sentry.events())
    assert groups[0][0] == "flow" and groups[0][1].startswith("UnavailableError in corpusmill.")
    assert groups[1:] == [
        ("upper", "crash:exit_3"),
        ("upper", "exception:ValueError"),
        ("upper", "unavailable"),
    ]
    for private in ("confidential", "asked to", "raises.txt", "endpoint is down", str(tmp_path)):
        assert private not in "".join(sentry.bodies)


def fatal(what):
    return Record(Status.FATAL, None, 0, 0, json.dumps([["fatal", "exception", what, 1]]), None, 0.0, 0)


def test_sentry_events_are_limited(sentry):
    with alerts.Alerts() as run:
        run.fault("store", "/data/x cannot be used: No space left on device. The password is hunter2.")
        run.crashes("service", [fatal("<p>text</p>")] * 3)
        for number in range(200):
            run.crashes("service", [fatal(f"Error{number % 100}")])
    events = sentry.events()
    assert len(events) == alerts.MOST_GROUPS
    assert [(event["message"], event["extra"]["occurrences"]) for event in events[:2]] == [
        ("store: No space left on device", 1),
        ("service: exception", 3),
    ]
    assert "hunter2" not in "".join(sentry.bodies)


def test_without_a_dsn_the_sdk_is_not_imported(monkeypatch):
    monkeypatch.delenv("SENTRY_DSN", raising=False)
    program = (
        "import sys, corpusmill.flows.session as s\n"
        "with s.Alerts() as alerts: alerts.fault('step', 'cause')\n"
        "sys.exit('sentry_sdk' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
