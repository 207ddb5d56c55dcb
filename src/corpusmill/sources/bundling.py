"""Decides whether the files of a folder or archive make up one TeX document."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from corpusmill.sources import media, names, roles
from corpusmill.sources.mainfile import READMES
from corpusmill.sources.project import Candidate, Form, Project
from corpusmill.sources.traits import Scanner
from corpusmill.sources.tree import File, Folder

_MAX_PROJECT_FOLDERS = 30
_SOURCE_FOLDERS = frozenset(
    {"src", "source", "sources", "tex", "latex", "paper", "manuscript", "text", "doc"}
)
_ASSET_FOLDER = re.compile(
    r"(?:^|/)[^/]*(?:fig|im(?:a)?g|pic|plot|graph|diagram|table|data|code|script|result|asset|build|logo|anc)[^/]*/",
    re.IGNORECASE,
)
_FURNITURE = re.compile(
    r"(?:00)?readme|licen[cs]e|copying|changelog|changes|todo|makefile|requirements", re.I
)
_NOT_DOCUMENTS = frozenset({".eps", ".ps", ".svg", ".csv", ".tsv", ".json", ".xml", ".log", ".bib"})
_STRAYS_PER_TIE = 2
_STRAYS_PER_TIE_OF_A_FULL_PAPER = 25
_FULL_PAPER_LENGTH = 5000
_STUB_LENGTH = 1000
_MAX_TITLES = 6


class Origin(Enum):
    SOURCE = auto()
    """The folder that the user named, which is a collection unless it is clearly one project."""
    FOLDER = auto()
    ARCHIVE = auto()


def is_bundle(folder: Folder, scanner: Scanner, origin: Origin) -> bool:
    if origin is not Origin.SOURCE and _is_named(folder):
        return True
    sources = scanner.sources(folder.files)
    if sources and (names.arxiv_id(folder.name) or any(map(folder.find, READMES[:2]))):
        return True
    project = Project(folder, scanner)
    ranked = project.candidates(sources)
    if not (ranked and ranked[0].is_paper) and folder.folders:
        entries = sum(
            _is_named(inner) and not roles.is_side_name(inner.name)
            for inner in folder.folders[:_MAX_PROJECT_FOLDERS]
        )
        if len(folder.folders) > _MAX_PROJECT_FOLDERS or entries > (origin is Origin.ARCHIVE):
            return False
        for inner in folder.folders:
            sources += scanner.sources(inner.walk() if origin is Origin.ARCHIVE else inner.files)
        ranked = project.candidates(sources)
    if not ranked:
        return origin is not Origin.SOURCE and _is_remains(folder)
    best = ranked[0]
    if any(_rivals(project, best, other) for other in ranked[1:]):
        return False
    # A project has a few talks and letters. Many, each with its own title, are a collection of them.
    if (
        len({other.title for other in ranked if other.form is Form.WHOLE and other.has_own_title})
        > _MAX_TITLES
    ):
        return False
    used = set(project.files_of(best.file))
    if (
        "/" in best.path
        and origin is not Origin.ARCHIVE
        and not _belongs_to_parent(folder, best, used, origin)
    ):
        return False
    ties = _ties(folder, best, used)
    if origin is Origin.SOURCE and not ties:
        return False
    per_tie = _STRAYS_PER_TIE_OF_A_FULL_PAPER if best.length > _FULL_PAPER_LENGTH else _STRAYS_PER_TIE
    allowed = ties * per_tie
    seen = set(sources)
    for file in folder.walk():
        if file in used:
            continue
        if origin is Origin.SOURCE and _is_entry(folder.relative(file), best):
            return False
        if file in seen:
            continue
        if names.extension(file.path) in names.TEX:
            if scanner.traits(file).is_tex and _rivals(project, best, project.candidate(file)):
                return False
        elif _is_stray(folder.relative(file), best, ties) and (allowed := allowed - 1) < 0:
            return False
    return True


def _is_named(folder: Folder) -> bool:
    """CorTeX's layout: `foo/foo.tex`."""
    return any(folder.find(folder.name + ending) for ending in (".tex", ".ltx"))


def _rivals(project: Project, best: Candidate, other: Candidate) -> bool:
    """Whether `other` is a document in its own right beside the best."""
    if best.is_paper:
        if (
            other.is_stub
            and other.length < _STUB_LENGTH
            and not best.is_stub
            and best.length > _FULL_PAPER_LENGTH
        ):
            return False
        return other.is_paper and other.file not in best.parts and not project.same_work(best, other)
    # With no clear paper, another document of the same kind has as good a claim.
    if other.form is not best.form or other.file in best.parts:
        return False
    return other.role[0] < roles.LIKELY or (
        other.role == best.role and other.has_own_title >= best.has_own_title
    )


def _belongs_to_parent(folder: Folder, best: Candidate, used: set[File], origin: Origin) -> bool:
    """Whether a paper one folder down, as in `src/main.tex`, makes the whole folder its project."""
    home = best.path.partition("/")[0]
    if any(not folder.relative(file).startswith(f"{home}/") for file in used):
        return True
    return origin is Origin.FOLDER and home.lower() in _SOURCE_FOLDERS


def _ties(folder: Folder, best: Candidate, used: set[File]) -> int:
    """How many signs there are that the folder is this document's project."""
    stem = names.stem(best.path)
    beside = (
        names.extension(file.path) in names.TEX_SUPPORT or names.stem(file.path) == stem
        for file in folder.files
        if file not in used
    )
    shows_graphics = any(traits.graphics for traits in best.parts.values())
    named = best.has_main_name and best.form is Form.WHOLE and best.length > _FULL_PAPER_LENGTH
    return (
        len(used) - 1 + sum(beside) + shows_graphics + (named or _is_named(folder) or stem.lower() == "main")
    )


def _is_entry(path: str, best: Candidate) -> bool:
    """Whether an unused file is laid out as a corpus's entries are, and not as the paper's own chapters."""
    if names.is_archive(path):
        return (
            bool(names.arxiv_id(names.without_archive_extension(path))) and names.stem(best.path) not in path
        )
    folder = names.base(names.parent(path))
    is_named = names.base(path) == f"{folder}.tex" and not roles.is_side_name(folder)
    return is_named and not any(
        names.stem(part.path) == names.base(names.parent(part.path)) for part in best.parts
    )


def _is_stray(path: str, best: Candidate, ties: int) -> bool:
    """Whether a file that the document does not use could be an entry in its own right."""
    if names.stem(path) == names.stem(best.path) or (ties and _ASSET_FOLDER.search(path)):
        return False
    return _is_document(path)


def _is_document(path: str) -> bool:
    ending = names.extension(path)
    if _FURNITURE.fullmatch(names.stem(path)) or ending in _NOT_DOCUMENTS:
        return False
    return ending in media.BY_EXTENSION or names.is_archive(path) or names.is_json_lines(path)


def _is_remains(folder: Folder) -> bool:
    """Whether a folder is a TeX project without its source: style files and figures, and no text."""
    endings = {names.extension(file.path) for file in folder.files}
    if endings.isdisjoint({".sty", ".cls", ".bbl", ".bst", ".xxx", *names.TEX}):
        return False
    return not any(_texts(folder))


def _texts(folder: Folder) -> Iterator[File]:
    for file in folder.walk():
        kind = media.BY_EXTENSION.get(names.extension(file.path), "")
        figure = kind in (media.PDF, "image/png", "image/gif")
        if _is_document(file.path) and not figure and not (kind == media.TEX and file in folder.files):
            yield file
