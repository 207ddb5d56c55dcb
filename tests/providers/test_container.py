"""Against a stand-in for the engine, reached through Docker's own client library."""

import pytest

from corpusmill.errors import UnavailableError, UsageError
from corpusmill.providers.container import ContainerProvider
from support.outside import replies, service


def container(secrets=(), **settings):
    return service({"type": "container", "image": "probe:1", "protocol": "http", **settings}, secrets=secrets)


@pytest.fixture
def engine(start_engine):
    return start_engine(lambda _: {"status": -1, "document": "fine"})


def test_replicas_serve_a_run_on_loopback_and_are_removed_after_it(engine):
    signature = container(replicas=2, port=8000, path="/run", gpus="all", environment={"MAX_TOKENS": 2})
    with pytest.raises(KeyboardInterrupt), ContainerProvider.prepared(signature) as ready:
        assert replies(ready, ["a"] * 4) == ["fine"] * 4
        for running in engine.containers.values():
            assert ("POST", "/run") in [request[:2] for request in running["server"].requests]
        raise KeyboardInterrupt
    assert (len(engine.created), engine.containers) == (2, {})
    created, host = engine.created[0], engine.created[0]["HostConfig"]
    assert (created["Image"], created["Env"]) == ("sha256:1111", ["MAX_TOKENS=2"])
    assert host["PortBindings"] == {"8000/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]}
    assert [(gpu["Count"], gpu["Capabilities"]) for gpu in host["DeviceRequests"]] == [(-1, [["gpu"]])]


def test_a_component_is_waited_for(start_engine):
    answers = iter([None, (503, ""), (404, "")])
    engine = start_engine(lambda _: next(answers))
    with ContainerProvider.prepared(container(protocol="duui", language="de")) as ready:
        [running] = engine.containers.values()
        assert [request.path for request in running["server"].requests] == ["/v1/communication_layer"] * 3
        assert (ready.provider["type"], ready.provider["language"]) == ("duui", "de")


@pytest.mark.parametrize(("program", "reason"), [(None, "ended"), (lambda _: None, "did not answer")])
def test_a_container_that_never_gets_ready_is_explained_and_removed(start_engine, program, reason):
    engine = start_engine(program)
    signature = container(startup=0.2, keep_warm=True)
    with (
        pytest.raises(UnavailableError, match=f"{reason}.*no model found"),
        ContainerProvider.prepared(signature),
    ):
        pass
    assert engine.containers == {}


def test_a_private_image_is_pulled_with_a_login_that_the_container_does_not_get(engine, monkeypatch):
    engine.registry["registry.invalid/private:2"] = "right"
    signature = container(["LOGIN"], image="registry.invalid/private:2", username="me", password="${LOGIN}")
    monkeypatch.setenv("LOGIN", "wrong")
    with pytest.raises(UnavailableError, match="cannot be pulled: pull access denied"):
        ContainerProvider.identity(signature)
    monkeypatch.setenv("LOGIN", "right")
    with ContainerProvider.prepared(signature) as ready:
        assert "right" not in f"{engine.created} {ready}"


def test_the_images_digest_decides_the_identity(engine):
    before = ContainerProvider.identity(container())
    assert ContainerProvider.identity(container(replicas=3, keep_warm=True, rate=5)) == before
    engine.images["probe:1"] = "sha256:3333"
    assert ContainerProvider.identity(container()) != before


def test_warm_containers_are_used_again_until_the_image_changes_or_they_are_stopped(engine, cli):
    for image in ("sha256:1111", "sha256:1111", "sha256:3333"):
        engine.images["probe:1"] = image
        with ContainerProvider.prepared(container(keep_warm=True)) as ready:
            assert replies(ready, ["a"]) == ["fine"]
    assert len(engine.created) == 2
    [row] = cli.json("containers", "list")["rows"]
    assert (row["service"], row["image"], row["state"]) == ("probe", "sha256:3333", "warm")
    cli("containers", "stop")
    assert engine.containers == {}


def test_only_a_dead_runs_containers_are_cleared_away(engine):
    with ContainerProvider.prepared(container(replicas=3)):
        alive, orphan, foreign = engine.containers
        engine.containers[orphan]["Labels"]["corpusmill.owner"] += "1"
        engine.containers[foreign]["Labels"] = {}
        with ContainerProvider.prepared(container()):
            pass
        assert list(engine.containers) == [alive, foreign]


@pytest.mark.parametrize(
    "settings", [{"password": "plain"}, {"environment": {"HF_TOKEN": "plain"}}, {"replica": 2}, {"url": "x"}]
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(UsageError):
        ContainerProvider.check(container(**settings))
