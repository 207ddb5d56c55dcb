import tomllib

import pytest

from corpusmill.settings import RunSettings
from support.dropbox_stand_in import APP_SECRET, DropboxStandIn
from support.pages import problem_of, tree_of
from support.stores import SECRET, USER, minio, webdav  # noqa: F401

WRITTEN = """# Our lab's set-up.
[run]
timeout = 60  # papers are short
workers = 3  # leave one core

[storage.lab]  # the big disk
url = "s3://papers"
secret = "hunter#2"  # from the vault

# Annotations go here.
[sparql]
query_url = "https://me:pass-word@example.org/query"
authorization = "Bearer sesame"
"""
COMMENTS = [
    "lab's set-up",
    "are short",
    "leave one core",
    "big disk",
    "from the vault",
    "Annotations go here",
]


@pytest.fixture
def file(home):
    (path := home / "corpusmill.toml").write_text(WRITTEN)
    return path


def saved(file):
    return tomllib.loads(file.read_text())


def test_saving_changes_only_what_was_changed(file, visitor):
    visitor("admin").submit("/admin/settings/run", timeout=" 90 ", workers="3", memory="")
    assert file.read_text() == WRITTEN.replace("timeout = 60 ", "timeout = 90.0 ")
    assert RunSettings.load().timeout == 90


def test_comments_outlive_what_is_removed(file, visitor):
    admin = visitor("admin")
    admin.submit("/admin/settings/run", timeout="60")
    admin.submit("/admin/storage/remove", name="lab")
    assert saved(file)["run"] == {"timeout": 60} and not saved(file).get("storage")
    assert [file.read_text().count(comment) for comment in COMMENTS] == [1] * len(COMMENTS)
    assert "hunter" not in file.read_text() and "#2" not in file.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "run.workers = 2",
        "run = {workers = 2}  # inline",
        "\ufeff# café\r\n[run]\r\nworkers = 2\r\n",
        'storage = {lab = {url = "s3://a"}}',
        '[storage.lab]\nurl = "s3://a"\n[run]\nworkers = 2\n[storage.other]\nurl = "s3://b"',
    ],
)
def test_any_way_of_writing_the_file_can_be_edited(file, visitor, text):
    file.write_bytes(text.encode())
    before, admin = tomllib.loads(text.lstrip("\ufeff")), visitor("admin")
    admin.submit("/admin/settings/run", workers="2", memory="1 GB")
    admin.submit("/admin/storage/connection", kind="s3", name="new", url="s3://c/", anonymous="true")
    storages = {**before.get("storage", {}), "new": {"url": "s3://c", "anonymous": True}}
    assert saved(file) == {"run": {"workers": 2, "memory": "1 GB"}, "storage": storages}
    for name in storages:
        admin.submit("/admin/storage/connection", kind="s3", name=name, editing="true", url="s3://z")
        assert saved(file)["storage"][name] == {"url": "s3://z"}
        admin.submit("/admin/storage/remove", name=name)
    assert not saved(file).get("storage")


def test_secrets_are_never_shown_and_stay_until_forgotten(file, visitor):
    admin = visitor("admin")
    for path in ("/admin", "/admin/storage", "/admin/storage/connection?kind=s3&name=lab"):
        assert not [word for word in ("hunter", "sesame", "pass-word") if word in admin.get(path).text]
    admin.submit(
        "/admin/storage/connection", kind="s3", name="lab", editing="true", url="s3://more", secret=""
    )
    assert saved(file)["storage"]["lab"] == {"url": "s3://more", "secret": "hunter#2"}
    admin.submit("/admin/settings/sparql", forget="authorization")
    assert list(saved(file)["sparql"]) == ["query_url"]


def test_the_environment_is_neither_shown_nor_saved(file, visitor, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_RUN__WORKERS", "77")
    admin = visitor("admin")
    [field] = tree_of(admin.get("/admin/workers")).xpath("//input[@name='workers']")
    assert "disabled" in field.attrib and not field.value
    admin.submit("/admin/settings/run", timeout="60")
    assert file.read_text() == WRITTEN


@pytest.mark.parametrize(
    ("path", "fields", "cause"),
    [
        ("settings/run", {"workers": "-1"}, "number of workers"),
        ("settings/run", {"timeout": "nan"}, "time limit"),
        ("settings/run", {"memory": "lots"}, "not a size"),
        ("settings/gearman", {"servers": "a:b"}, "not a Gearman server"),
        ("settings/store", {"url": "s3://me:secret@bucket"}, "holds a password"),
        ("settings/ledger", {"url": "sqlite:///other"}, "no form"),
        ("storage/connection", {"kind": "s3", "name": "lab", "url": "s3://b"}, "already"),
        ("storage/connection", {"kind": "s3", "name": "a.b]", "url": "s3://b"}, "cannot name"),
        ("storage/connection", {"kind": "webdav", "name": "dav", "url": "https://host"}, "webdavs://"),
    ],
)
def test_a_wrong_value_is_named_and_not_saved(file, visitor, path, fields, cause):
    assert cause in problem_of(visitor("admin").submit(f"/admin/{path}", **fields))
    assert file.read_text() == WRITTEN


@pytest.mark.parametrize(
    ("server", "kind", "key"), [("minio", "s3", "secret"), ("webdav", "webdav", "password")]
)
def test_a_connection_is_tested_on_its_server(request, visitor, server, kind, key):
    store, admin = request.getfixturevalue(server), visitor("admin")
    fields = {"kind": kind, "name": "lab", "url": store.url, **store.settings}
    admin.submit("/admin/storage/connection", **fields)
    assert admin.submit("/admin/storage/check", name="lab").status_code == 303
    admin.submit("/admin/storage/connection", **{**fields, key: "mistyped", "editing": "true"})
    problem = problem_of(admin.submit("/admin/storage/check", name="lab"))
    assert "cannot be reached" in problem and "mistyped" not in problem


@pytest.fixture
def dropbox(file):
    with DropboxStandIn(USER, SECRET) as server:
        server.files["/papers/a.txt"] = ("/papers/a.txt", b"One.")
        file.write_text(f'[storage.box]\nurl = "dropbox://papers"\nendpoint = "{server.url}"\n')
        yield server


def consent_page(admin, **fields):
    fields |= {"kind": "dropbox", "name": "box", "editing": "true", "url": "dropbox://papers", "key": USER}
    admin.submit("/admin/storage/connection", **fields)
    return admin.get("/admin/storage/dropbox?name=box").headers["location"]


@pytest.mark.parametrize("secret", ["", APP_SECRET])
def test_dropbox_is_connected_by_oauth(dropbox, file, visitor, secret):
    admin = visitor("admin")
    address = consent_page(admin, secret=secret)
    assert address.startswith("https://www.dropbox.com/oauth2/authorize?") and APP_SECRET not in address
    answer = dropbox.allow(address)
    page = admin.get(admin.get(answer).headers["location"]).text
    assert "box is connected to Dropbox." in page and SECRET not in page
    assert saved(file)["storage"]["box"]["refresh_token"] == SECRET
    assert admin.submit("/admin/storage/check", name="box").status_code == 303
    assert "stale" in problem_of(admin.get(answer))


def test_only_the_session_that_asked_can_bring_dropboxs_answer(dropbox, file, visitor):
    admin = visitor("admin")
    assert "not asked for here" in problem_of(visitor("admin").get(dropbox.allow(consent_page(admin))))
    denied = dropbox.allow(consent_page(admin)).replace("code=granted", "error=access_denied")
    assert "did not grant" in problem_of(admin.get(denied))
    assert "no refresh token" in problem_of(admin.get(dropbox.allow(consent_page(admin, secret="wrong"))))
    assert "refresh_token" not in saved(file)["storage"]["box"]
