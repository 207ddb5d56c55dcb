"""The TeX documents in a folder: which files each is made of, and which is most likely the paper."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from corpusmill.sources import names, roles
from corpusmill.sources.traits import Scanner, Traits
from corpusmill.sources.tree import File, Folder

MAIN_NAMES = frozenset({"main", "ms", "paper", "article", "manuscript", "thesis", "master", "root", "book"})
_INPUT_ENDINGS = (".tex", "", ".ltx")
_LOAD_ENDINGS = (".sty", ".cls", ".bib", ".bst", "")
_GRAPHIC_ENDINGS = ("", ".pdf", ".png", ".jpg", ".jpeg", ".eps", ".ps", ".svg")
_JOINING_PACKAGES = frozenset({"docmute", "standalone", "subfiles", "combine", "includex"})
_PLAIN_FORMATS = frozenset({"amstex", "harvmac", "lanlmac", "phyzzx", "jnl", "eplain"})
_VERSION_WORDS = frozenset(
    {"v", "arxiv", "draft", "final", "submit", "submitted", "submission"}
    | {"revised", "rev", "camera", "preprint", "new"}
)
_WRAPPER_LENGTH = 600


class Form(IntEnum):
    """How much of a document a file is."""

    EMPTY = 0
    FRAGMENT = 1
    PART = 2
    """Another file inputs it."""
    WRAPPER = 3
    """It adds next to nothing to the whole document that it inputs."""
    WHOLE = 4


@dataclass(eq=False)
class Candidate:
    file: File
    path: str
    """Relative to the project."""
    traits: Traits
    parts: dict[File, Traits]
    """The file and all that it inputs, however indirectly."""
    form: Form = Form.FRAGMENT

    @cached_property
    def marks(self) -> frozenset[str]:
        return frozenset(mark for traits in self.parts.values() for mark in traits.marks)

    @cached_property
    def title(self) -> str:
        return next((traits.title for traits in self.parts.values() if traits.title), "")

    @cached_property
    def length(self) -> int:
        return sum(traits.length for traits in self.parts.values())

    @cached_property
    def role(self) -> tuple[int, str]:
        return roles.side_role(self.path, self.traits, self.marks, self.title)

    @property
    def is_latex(self) -> bool:
        return "document" in self.marks and any(traits.document_class for traits in self.parts.values())

    @property
    def is_paper(self) -> bool:
        return self.form is Form.WHOLE and self.role[0] < roles.LIKELY

    @property
    def has_own_title(self) -> bool:
        """Authors often write their paper in the class's sample, and keep its name."""
        return bool(self.title) and not roles.is_sample_title(self.title)

    @property
    def is_stub(self) -> bool:
        """It has no title, abstract or heading."""
        return not (
            self.title or "abstract" in self.marks or any(part.headings for part in self.parts.values())
        )

    @property
    def has_main_name(self) -> bool:
        return names.stem(self.path).lower() in MAIN_NAMES


class Project:
    def __init__(self, folder: Folder, scanner: Scanner, root: Folder | None = None) -> None:
        """With the source's `root`, a path such as `../macros` is followed out of the folder."""
        self.folder = folder
        self._scanner, self._root = scanner, root

    def candidates(self, sources: Iterable[File]) -> list[Candidate]:
        """The TeX files, best main file first."""
        candidates = [self.candidate(file) for file in sources]
        by_file = {candidate.file: candidate for candidate in candidates}
        wholes = {candidate.file for candidate in candidates if _stands_alone(candidate)}
        for outer in candidates:
            inner = [by_file[file] for file in outer.parts if file in by_file and file != outer.file]
            wrapped = [part for part in inner if part.file in wholes]
            if len(wrapped) == 1 and _only_wraps(outer, wrapped[0]):
                outer.form = min(outer.form, Form.WRAPPER)
                continue
            for part in inner:
                # Neither a stray fragment nor a file that the document itself inputs can demote it.
                if outer.file not in part.parts and (outer.file in wholes or part.file not in wholes):
                    part.form = Form.PART
        return sorted(candidates, key=self._order)

    def candidate(self, file: File) -> Candidate:
        traits = self._scanner.traits(file)
        candidate = Candidate(
            file, self.folder.relative(file), traits, self._closure(file, with_packages=False)
        )
        plain = candidate.marks & {"bye", "format"} or _PLAIN_FORMATS.intersection(
            map(names.stem, traits.inputs)
        )
        ends = "end" in traits.marks and not traits.document_class
        if candidate.is_latex or plain or ends or "document" in traits.marks:
            candidate.form = Form.WHOLE
        elif not traits.length:
            candidate.form = Form.EMPTY
        return candidate

    def _order(self, candidate: Candidate) -> tuple[object, ...]:
        weight = candidate.role[0]
        stem = names.stem(candidate.path)
        # A paper that is only a fragment still beats a figure or a class's manual.
        standing = {
            Form.WHOLE: 0 if weight < roles.LIKELY else 2,
            Form.WRAPPER: 3,
            Form.FRAGMENT: 4,
            Form.PART: 5,
        }
        rank = standing.get(candidate.form, 6)
        if (
            candidate.form is Form.FRAGMENT
            and weight < roles.LIKELY
            and candidate.title
            and candidate.traits.headings
        ):
            rank = 1
        return (
            rank,
            weight >= roles.LIKELY and candidate.role[1] == roles.SAMPLE and not candidate.has_own_title,
            weight if weight >= roles.LIKELY else 0,
            candidate.path.lower() not in (f"{self.folder.name.lower()}{ending}" for ending in names.TEX),
            candidate.is_stub,
            candidate.path.count("/"),
            not self.folder.find(names.join(names.parent(candidate.path), f"{stem}.bbl")),
            weight,
            not candidate.has_main_name,
            not candidate.is_latex,
            -candidate.length,
            candidate.path,
        )

    def files_of(self, main: File) -> list[File]:
        """The main file and every file that it is seen to use."""
        parts = self._closure(main, with_packages=True)
        home = names.parent(self.folder.relative(main))
        folders = [
            home,
            *(posixpath.join(home, path) for traits in parts.values() for path in traits.graphics_paths),
        ]
        used = dict.fromkeys(parts)
        for file, traits in parts.items():
            near = [*folders, self._folder_of(file), ""]
            used.update(
                (found, None)
                for name in traits.graphics
                for found in self._find(name, near, _GRAPHIC_ENDINGS)
            )
        used.update((found, None) for found in self._find(names.stem(main.path), [home], (".bbl",)))
        return list(used)

    def _closure(self, main: File, *, with_packages: bool) -> dict[File, Traits]:
        home = names.parent(self.folder.relative(main))
        parts: dict[File, Traits] = {}
        waiting = [main]
        while waiting:
            file = waiting.pop()
            if file in parts:
                continue
            is_data = names.extension(file.path) in (".bib", ".bst")
            traits = parts[file] = Traits() if is_data else self._scanner.traits(file)
            near = [home, self._folder_of(file), ""]
            for name in reversed(traits.inputs):
                waiting += self._find(name, near, _INPUT_ENDINGS)[:1]
            for name in traits.loads if with_packages else ():
                waiting += self._find(name, near, _LOAD_ENDINGS)
        return parts

    def _find(self, name: str, folders: Sequence[str], endings: Sequence[str]) -> list[File]:
        """The files of that name in the first of the folders that has any."""
        for folder in dict.fromkeys(folders):
            path = posixpath.normpath(posixpath.join(folder, name))
            within = self.folder
            if self._root and path.startswith("../"):
                within, path = self._root, posixpath.normpath(posixpath.join(self.folder.path, path))
            if found := [file for ending in endings if (file := within.find(path + ending))]:
                return found
        return []

    def _folder_of(self, file: File) -> str:
        if not self.folder.path or file.path.startswith(f"{self.folder.path}/"):
            return names.parent(self.folder.relative(file))
        return posixpath.relpath(f"/{names.parent(file.path)}", f"/{self.folder.path}")

    def same_work(self, one: Candidate, other: Candidate) -> bool:
        """Whether two whole documents are versions of one: they share chapters, or a title and more."""
        if any(traits.headings and file in other.parts for file, traits in one.parts.items()):
            return True
        if not one.title or one.title != other.title:
            return False
        words = {word for candidate in (one, other) for word in names.words(candidate.path)}
        shared = set(self.files_of(one.file)) & set(self.files_of(other.file))
        return bool(words & _VERSION_WORDS or (shared and len(one.title.split()) > 2))


def _stands_alone(candidate: Candidate) -> bool:
    """Whole, and not merely a preamble or a body that is whole only with the file that inputs it."""
    return candidate.form is Form.WHOLE and (candidate.is_latex or "document" not in candidate.marks)


def _only_wraps(outer: Candidate, inner: Candidate) -> bool:
    if inner.traits.document_class in ("standalone", "subfiles") or _JOINING_PACKAGES.intersection(
        outer.traits.loads
    ):
        return False
    # A plain TeX paper may keep its `\bye` in the last file that it inputs.
    return inner.is_latex and outer.length - inner.length < _WRAPPER_LENGTH
