"""Chooses a bundle's main file, and logs which and why."""

import posixpath

import msgspec

from corpusmill.errors import DocumentError, Skip
from corpusmill.log import Log
from corpusmill.sources import media, names, roles
from corpusmill.sources.project import MAIN_NAMES, Candidate, Form, Project
from corpusmill.sources.traits import Scanner
from corpusmill.sources.tree import File, Folder, read
from corpusmill.text import decode

READMES = ("00README.json", "00README.XXX", "00README")
_FALLBACKS = ((".html", ".htm", ".xhtml"), (".pdf",), (".docx",))
_MAX_DOUBTFUL = 200
_NAMED_IN_LOG = 8


def choose(folder: Folder, scanner: Scanner, log: Log) -> tuple[File, str]:
    """The main file and its media type. Raises `Skip` for a withdrawn paper, `DocumentError` for none."""
    declared, ignored = _read_readme(folder, scanner, log)
    if declared:
        kind = media.BY_EXTENSION.get(names.extension(declared.path), media.PLAIN)
        return declared, media.TEX if kind == media.PLAIN else kind
    files = [file for file in folder.walk() if file not in ignored]
    ranked = Project(folder, scanner).candidates(scanner.sources(files, max_doubtful=_MAX_DOUBTFUL))
    best = ranked[0] if ranked and ranked[0].form is not Form.EMPTY else None
    if not best or best.form is not Form.WHOLE or best.traits.withdrawn:
        _refuse_withdrawn([best.file] if best else files, scanner)
    if not best:
        return _without_tex(folder, files, log)
    log.add("info", "main_file", "content", f"{best.path}: {_reason(best, ranked[1:], folder)}")
    return best.file, media.TEX


def _read_readme(folder: Folder, scanner: Scanner, log: Log) -> tuple[File | None, set[File]]:
    """The top-level file that arXiv's `00README` names, and the files that it says to ignore."""
    ignored: set[File] = set()
    for name in READMES:
        if not (readme := folder.find(name)) or readme.refusal:
            continue
        text = decode(read(scanner.volume, readme, 1 << 20))
        try:
            usages = _json_usages(text) if name.endswith(".json") else _line_usages(text)
        except msgspec.DecodeError as error:
            log.add("warning", "main_file", "bad_readme", f"{name}: {error}")
            continue
        found = [(path, folder.find(posixpath.normpath(path)), usage) for path, usage in usages]
        ignored.update(file for _, file, usage in found if file and usage == "ignore")
        for path, file, usage in found:
            if usage not in ("toplevel", "toplevelfile"):
                continue
            if file and not file.refusal:
                log.add("info", "main_file", "readme", f"{folder.relative(file)}: {name} names it")
                return file, ignored
            log.add("warning", "main_file", "bad_readme", f"{name} names {path}, which is not in the bundle")
    return None, ignored


class _Source(msgspec.Struct):
    filename: str = ""
    usage: str | None = None


class _Readme(msgspec.Struct):
    sources: list[_Source] = []


def _json_usages(text: str) -> list[tuple[str, str]]:
    return [
        (source.filename, source.usage or "") for source in msgspec.json.decode(text, type=_Readme).sources
    ]


def _line_usages(text: str) -> list[tuple[str, str]]:
    """The last line counts first."""
    lines = (line.strip().rsplit(None, 1) for line in reversed(text.splitlines()))
    return [(line[0], line[1].lower()) for line in lines if len(line) == 2]


def _refuse_withdrawn(files: list[File], scanner: Scanner) -> None:
    for file in files[:_MAX_DOUBTFUL]:
        is_text = names.extension(file.path) in names.TEX or media.may_be_tex(file.path)
        if is_text and scanner.traits(file).withdrawn and not scanner.traits(file).inputs:
            raise Skip("paper", "withdrawn", f"{names.base(file.path)} says that the paper was withdrawn")


def _without_tex(folder: Folder, files: list[File], log: Log) -> tuple[File, str]:
    for endings in _FALLBACKS:
        found = [
            file for file in files if names.extension(file.path) in endings and file.size and not file.refusal
        ]
        # Figures are PDFs too, and lie beside the remains of a TeX project.
        if found and not (
            ".pdf" in endings and all(roles.is_side_name(names.stem(file.path)) for file in found)
        ):
            main = min(found, key=_fallback_order)
            log.add(
                "warning",
                "main_file",
                "no_tex_source",
                f"{folder.relative(main)}: the bundle has no TeX source",
            )
            return main, media.BY_EXTENSION[names.extension(main.path)]
    held = ", ".join(folder.relative(file) for file in files[:_NAMED_IN_LOG]) or "nothing"
    more = f" and {len(files) - _NAMED_IN_LOG} more" if len(files) > _NAMED_IN_LOG else ""
    raise DocumentError("main_file", "no_source", f"The bundle has no usable source. It holds {held}{more}.")


def _fallback_order(file: File) -> tuple[object, ...]:
    stem = names.stem(file.path).lower()
    return (
        roles.is_side_name(stem),
        file.path.count("/"),
        stem not in {"index", *MAIN_NAMES},
        -file.size,
        file.path,
    )


def _reason(best: Candidate, others: list[Candidate], folder: Folder) -> str:
    if not others:
        return "it is the only TeX file"
    rivals = [other for other in others if other.form >= Form.WRAPPER]
    if not rivals:
        return (
            "it is the only whole document"
            if best.form is Form.WHOLE
            else "no file is a whole document, and it is the fullest"
        )
    passed = "; ".join(
        f"{rival.path} ({_shortcoming(rival, best, folder)})" for rival in rivals[:_NAMED_IN_LOG]
    )
    return f"it is the likeliest paper of {len(rivals) + 1} documents. Passed over: {passed}"


def _shortcoming(rival: Candidate, best: Candidate, folder: Folder) -> str:
    if rival.form is Form.WRAPPER:
        return "only a wrapper"
    if rival.role[0] >= roles.LIKELY:
        return rival.role[1]
    if names.stem(best.path).lower() == folder.name.lower():
        return "not named after the bundle"
    if rival.is_stub and not best.is_stub:
        return "has no title, abstract or heading"
    if rival.path.count("/") > best.path.count("/"):
        return "in a deeper folder"
    if folder.find(f"{best.path.rpartition('.')[0]}.bbl") and not folder.find(
        f"{rival.path.rpartition('.')[0]}.bbl"
    ):
        return "has no .bbl"
    return "not named as a main file" if best.has_main_name and not rival.has_main_name else "no fuller"
