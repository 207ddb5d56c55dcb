"""Move a staged dataset into place. Writing the manifest is the one step that makes it the current one.

Until then every file of the dataset before it is whole. A journal names the files on both sides of that
step, so that after a kill the next export removes whichever are not the manifest's.
"""

import msgspec

from corpusmill.datasets import card, manifest
from corpusmill.datasets.manifest import Manifest
from corpusmill.errors import UsageError
from corpusmill.exporting.destination import STAGING, Destination

_JOURNAL = ".corpusmill-journal"
_CARD_NAMES = ("README.md", "README.corpusmill.md")


def recover(destination: Destination, current: Manifest | None) -> None:
    if (journal := destination.read(_JOURNAL)) is not None:
        _settle(destination, current, msgspec.json.decode(journal, type=set[str]))
        if current:
            _write_card(destination, current)


def publish(destination: Destination, new: Manifest, old: Manifest | None, staged: set[str]) -> None:
    owned = old.names if old else set()
    found = staged.intersection(destination.names())
    in_place = {name for name in found if destination.read(name) == destination.read(f"{STAGING}/{name}")}
    if foreign := found - in_place - owned:
        raise UsageError(f"{destination.url_of(min(foreign))} is in the way. Choose another destination.")
    destination.write(_JOURNAL, msgspec.json.encode(sorted(owned | (staged - in_place))))
    for name in sorted(staged - in_place):
        destination.unstage(name)
    destination.sync(staged)
    _write_card(destination, new)
    destination.write(manifest.FILE_NAME, new.encode())
    destination.sync([manifest.FILE_NAME])
    _settle(destination, new, owned)


def _write_card(destination: Destination, current: Manifest) -> None:
    for name in _CARD_NAMES:
        if (found := destination.read(name)) is None or card.is_untouched(found):
            destination.write(name, card.card(current))
            return


def _settle(destination: Destination, current: Manifest | None, names: set[str]) -> None:
    for name in names - (current.names if current else set()):
        if "/" not in name:
            destination.remove(name)
    destination.remove(_JOURNAL)
