import json

import pytest

from support.labelling import Shelf, configure
from support.machines import free_port


def failures(cli):
    found = json.loads(cli("doctor", "--json", code=1).out)
    return {check["name"]: check["detail"] for check in found["checks"] if not check["ok"]}


def test_a_fresh_home_is_fine_and_missing_programs_are_named(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    found = cli.json("doctor")
    assert {"settings", "ledger", "store", "prefect", "cluster"} <= {
        check["name"] for check in found["checks"]
    }
    optional = {check["name"]: check for check in found["optional"]}
    assert optional["extra postgres"]["ok"]
    assert not optional["program pandoc"]["ok"] and "not on the PATH" in optional["program pandoc"]["detail"]
    assert "Runs can start" in cli("doctor").out


@pytest.mark.parametrize(
    ("settings", "check", "cause"),
    [
        ("[leger]\nurl = ''", "settings", "leger"),
        ("[cluster]\nschedular = ''", "settings", "schedular"),
        ("[cluster]\nkind = 'not_installed.Cluster'", "cluster", "Is its package installed?"),
        ("[cluster]\nscheduler = 'tcp://127.0.0.1:PORT'", "cluster", "cannot be used"),
        ("[ledger]\nurl = 'postgresql://me:hunter2@127.0.0.1:PORT/x'", "ledger", "refused"),
        ("[store]\nurl = 'HOME/corpusmill.toml/packs'", "store", "cannot be used"),
    ],
)
def test_what_is_wrong_is_named(cli, home, settings, check, cause):
    (home / "corpusmill.toml").write_text(
        settings.replace("PORT", str(free_port())).replace("HOME", str(home))
    )
    found = failures(cli)
    assert list(found) == [check] and cause in found[check] and "hunter2" not in found[check]


def test_a_gearman_server_that_is_down(cli, tmp_path):
    signature = tmp_path / "shout.toml"
    signature.write_text(
        'name = "shout"\nversion = "0.1"\nkind = "converter"\noutput = "text/plain"\n'
        f'provider = {{ type = "gearman", servers = ["127.0.0.1:{free_port()}"] }}'
    )
    cli("service", "add", signature)
    assert "does not answer" in failures(cli)["gearman shout"]


def test_configured_servers_that_are_down(cli):
    Shelf()
    place = f"127.0.0.1:{free_port()}"
    configure(
        f"[sparql]\nquery_url = 'http://{place}/query'\n[search]\nurl = 'http://{place}'\n"
        f"[streams]\nkafka_timeout = 1\nkafka = {{ 'bootstrap.servers' = '{place}' }}"
    )
    found = failures(cli)
    assert sorted(found) == ["kafka", "search", "sparql"]
    assert all(place in detail for detail in found.values())
