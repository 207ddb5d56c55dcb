"""The docs name everything that there is, and their examples run."""

import pkgutil
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import corpusmill
from corpusmill import registry, settings
from corpusmill.cli.main import build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


def commands(app, words=()):
    names = [name for name in app if not name.startswith("-")]
    if words and not names:
        yield " ".join(words), app
    for name in names:
        yield from commands(app[name], (*words, name))


def sections():
    for module in pkgutil.walk_packages(corpusmill.__path__, "corpusmill."):
        source = Path(module.module_finder.path, module.name.rpartition(".")[2] + ".py")
        if source.is_file() and "(Section" in source.read_text():
            import_module(module.name)
    found = [settings.Section]
    for kind in found:
        found += kind.__subclasses__()
    return [kind for kind in found if hasattr(kind, "section")]


def missing(words, pattern=r"(?<![\w-]){}(?![\w-])"):
    return sorted({word for word in words if not re.search(pattern.format(re.escape(word)), TEXT)})


def test_every_command_and_flag_is_documented():
    found = dict(commands(build_app()))
    assert {"run", "service add"} <= found.keys()
    assert missing(found, r"(corpusmill |`){}\b") == []
    flags = [
        [name for name in argument.names if name.startswith("--")]
        for app in found.values()
        for argument in app.assemble_argument_collection()
        if argument.show and argument.field_info.kind is argument.field_info.KEYWORD_ONLY
    ]
    assert [names for names in flags if names and missing(names) == sorted(names)] == []


def test_every_setting_is_documented():
    assert missing(field for section in sections() for field in section.__struct_encode_fields__) == []
    index = (ROOT / "docs/settings.md").read_text()
    assert {section.section for section in sections()} <= set(settings.SECTIONS)
    assert [name for name in settings.SECTIONS if f"`[{name}" not in index] == []


def test_every_built_in_service_and_python_name_is_documented():
    assert missing([*registry.installed(), *corpusmill.__all__]) == []


def test_the_type_stub_has_every_python_name():
    stub = Path(corpusmill.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == corpusmill.__all__
    assert all(callable(getattr(corpusmill, name)) for name in corpusmill.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/running.md"])
def test_examples_run(page, tmp_path, monkeypatch, cli, prefect):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / page).read_text()
    for line in re.findall(r"^\$ corpusmill (?!serve)(.*)", text, re.MULTILINE):
        cli(*shlex.split(line, comments=True))
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, {"__name__": "example"})
    counts = corpusmill.report("papers")["services"]["wordcount"]
    assert counts["ok"] == len(list((ROOT / "examples/papers").iterdir()))
