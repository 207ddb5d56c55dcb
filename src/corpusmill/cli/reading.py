"""The flags that say how a source is read, which `run` and `import` share."""

import os
import sys
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from corpusmill.cli.options import Flag, Yes
from corpusmill.cli.output import confirmed, note
from corpusmill.settings import parse_size
from corpusmill.sources.model import Filters


@Parameter(name="*", group="Import")
@dataclass(kw_only=True)
class Reader:
    name: str | None = None
    """The corpus's name. By default, the last part of the source."""
    overwrite: Flag = False
    """Start afresh: forget the corpus's sources and results, but not what people edited."""
    add: Flag = False
    """Add this source to the corpus that --name names."""
    yes: Yes = False
    extension: list[str] | None = None
    """Only files with this extension. Can be repeated. A source remembers its filters."""
    recursive: Annotated[bool | None, Parameter(negative="--no-recursive")] = None
    """Whether to look into subfolders, as it does by default."""
    minimum_size: str | None = None
    """Only files of at least this size, such as 3kB."""
    sort_by_size: Flag = False
    """Take the smallest files first."""
    add_metadata: Flag = False
    """Give each document its file's name, path and size as properties."""

    def filters(self) -> Filters | None:
        given = (
            self.extension,
            self.recursive is not None,
            self.minimum_size,
            self.sort_by_size,
            self.add_metadata,
        )
        if not any(given):
            return None
        return Filters(
            extensions=tuple(self.extension or ()),
            recursive=self.recursive is not False,
            minimum_size=parse_size(self.minimum_size or 0),
            sort_by_size=self.sort_by_size,
            add_metadata=self.add_metadata,
        )

    def run(self, source: str, *, json: bool, **arguments: Any) -> None:
        from corpusmill.api.running import run
        from corpusmill.cli.progress import watching
        from corpusmill.cli.reporting import print_run
        from corpusmill.flows.survey import MassRemovalError

        arguments |= {
            "name": self.name,
            "overwrite": self.overwrite,
            "add": self.add,
            "filters": self.filters(),
        }
        if not (self.name or self.add or self.overwrite):
            _note_namesake(source)
        try:
            with watching() as watcher:
                result = run(source, allow_removal=self.yes, watcher=watcher, **arguments)
        except MassRemovalError as error:
            if not sys.stdin.isatty():
                raise
            note(str(error))
            if not confirmed("Remove them now?"):
                raise MassRemovalError("Nothing was removed.") from None
            with watching() as watcher:
                result = run(source, allow_removal=True, watcher=watcher, **arguments)
        print_run(result, json=json)


def _note_namesake(source: str) -> None:
    """A corpus's name outranks a file or folder of that name."""
    if "/" in source or not os.path.exists(source):
        return
    from corpusmill.api.corpora import list_corpora
    from corpusmill.store.filesystems import normalise

    for corpus in list_corpora():
        if corpus["name"] == source and normalise(source) not in corpus["sources"]:
            note(
                f"{source} means the corpus from {', '.join(corpus['sources'])}. "
                f"For the one in this folder: ./{source} --name ANOTHER"
            )


@Parameter(name="*", group="Output")
@dataclass(kw_only=True)
class Writer:
    output: str | None = None
    """A folder or URL that gets each document's output while the run goes on."""
    output_extension: str = ""
    """The extension of those files. With xmi they are UIMA's XMI."""
    output_service: str = ""
    """Whose outputs they are. By default the last --service, or else the first converter."""
    check_target: Flag = False
    """Skip the documents whose output is already there."""
    stop_on_error: Annotated[bool, Parameter(negative="--ignore-errors")] = False
    """Stop the run at the first document that ends as error or fatal."""
