"""A unit's key is a path, which must not name a document that was purged."""

from collections.abc import Collection

from corpusmill.model import digest_of
from corpusmill.sources import names


def discreet_key(key: str, purged: Collection[int]) -> str:
    """The key, or a digest in its place if it is the file, folder or archive of a purged entry id."""
    if digest_of(key) in purged or digest_of(names.without_archive_extension(key.rstrip("/"))) in purged:
        return f"//purged-{digest_of(key):016x}"
    return key
