"""Follows docs/write-a-service.md, and holds the other pages to the settings that exist."""

import re
import shlex
from pathlib import Path

import pytest

from corpusmill import decorators
from corpusmill.providers.command import CommandSettings
from corpusmill.providers.container import ContainerSettings
from corpusmill.providers.duui import DuuiSettings
from corpusmill.providers.engine import ContainerSection
from corpusmill.providers.gearman import GearmanSettings
from corpusmill.providers.http import HttpSettings
from corpusmill.registry import Registry
from corpusmill.signatures import read_signature

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "services"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_guides_commands(cli, prefect, gearmand, tmp_path, monkeypatch):
    gearmand.add_perl_workers(1, "line_count_v0_1", EXAMPLES / "line_count.pl")
    monkeypatch.setenv("CORPUSMILL_GEARMAN__SERVERS", gearmand.address)
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(EXAMPLES.parent)
    Path("notes").mkdir()
    Path("notes/first.txt").write_text("An abelian group.\n\nA ring.\n")
    Path("notes/blank.txt").write_text(" \n")

    commands = [
        line.removeprefix("$ corpusmill ")
        for block in blocks("write-a-service.md", "console")
        for line in block.splitlines()
    ]
    printed = {command: cli(*shlex.split(command)).out for command in commands}
    assert '"abelian"' in printed["try longest notes"]
    assert "content" in printed["report notes longest warning"]
    assert re.search(r"\ba\s+3\b", printed["show notes initials"])
    assert printed["show notes shout first.txt"] == "AN ABELIAN GROUP.\n\nA RING.\n"
    assert "lines> 2 ." in printed["show notes line_count first.txt"]


@pytest.mark.parametrize(
    ("language", "file"), [("python", "longest.py"), ("sh", "shout.sh"), ("toml", "shout.toml")]
)
def test_the_guides_code_is_the_examples(language, file):
    example = (EXAMPLES / file).read_text().splitlines()
    lines = blocks("write-a-service.md", language)[0].splitlines()
    assert [line for line in lines if line and line not in example and not line.startswith("from ")] == []


def test_the_signatures_in_the_docs_can_be_registered(tmp_path):
    path = tmp_path / "a.toml"
    for block in [*blocks("providers.md", "toml")[1:], *blocks("duui.md", "toml")]:
        path.write_text(block if "name = " in block else f'name = "a"\nkind = "converter"\n{block}')
        assert Registry().add(read_signature(path, Registry().services), path)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        *(
            ("providers.md", settings.__struct_fields__)
            for settings in (
                CommandSettings,
                HttpSettings,
                GearmanSettings,
                ContainerSettings,
                ContainerSection,
            )
        ),
        ("duui.md", DuuiSettings.__struct_fields__),
        ("write-a-service.md", tuple(decorators.Fields.__annotations__)),
    ],
)
def test_every_setting_is_documented(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []
