"""The dataset card: a README for people, under the front matter that Hugging Face `datasets` reads."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from corpusmill.datasets.definition import CATEGORY, ID, IMAGE, TEXT
from corpusmill.datasets.manifest import Manifest

_TERMS_SHOWN = 20
_TYPES = {TEXT: "text", CATEGORY: "category", IMAGE: "JPEG image"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&!~#]")


def card(manifest: Manifest) -> bytes:
    splits = [split for split, count in manifest.documents.items() if count]
    parts = [
        _front_matter(manifest, splits),
        f"# {_plain(manifest.corpus)}",
        f"{manifest.count:,} of the corpus's {manifest.total:,} documents, exported by corpusmill as "
        f"{manifest.format}. A document's side follows from a hash of its id. The labels hold no value that "
        "a model filled in or corrected, unless a person confirmed it. `manifest.json` has the full figures.",
        _table(
            ("split", "share", "documents"),
            ((s, f"{manifest.split[s]}%", n) for s, n in manifest.documents.items()),
        ),
        "## Features",
        _table(
            ("name", "role", "type", "from"),
            [
                (ID, "", "text", "the entry's id"),
                *(_feature(manifest, field, "input") for field in manifest.inputs),
                *(_feature(manifest, field, "label") for field in manifest.labels),
            ],
        ),
    ]
    for label in manifest.labels:
        found = manifest.statistics[label["name"]]
        terms = ((t.value, *(t.documents.get(s, 0) for s in splits)) for t in found.terms[:_TERMS_SHOWN])
        parts += [
            f"## {_plain(label['name'])}",
            f"{found.cardinality:,} different values; missing in {found.missing:,} documents.",
            _table(("commonest values", *splits), terms),
        ]
    if manifest.left_out:
        parts += ["## Left out", _table(("reason", "documents"), manifest.left_out.items())]
    files = ((shard.name, shard.documents, shard.size, shard.sha256) for shard in manifest.files)
    parts += ["## Files", _table(("file", "documents", "bytes", "SHA-256"), files), ""]
    body = "\n\n".join(filter(None, parts)).encode() + b"\n\n"
    return body + _seal(body)


def is_untouched(data: bytes) -> bool:
    """Whether this is a card as an export left it. People add to cards, and what they wrote must stay."""
    body = data[: -len(_seal(b""))]
    return data == body + _seal(body)


def _seal(body: bytes) -> bytes:
    return f"<!-- corpusmill {hashlib.sha256(body).hexdigest()[:16]} -->\n".encode()


def _front_matter(manifest: Manifest, splits: Sequence[str]) -> str:
    if manifest.format == "tfrecord":
        return ""
    files = [
        {"split": s, "path": [shard.name for shard in manifest.files if shard.split == s]} for s in splits
    ]
    features = [{"name": ID, "dtype": "string"}]
    for field in (*manifest.inputs, *manifest.labels):
        dtype = "binary" if field["type"] == IMAGE and manifest.format == "parquet" else "string"
        features.append({"name": field["name"], "list" if field["multiple"] else "dtype": dtype})
    values = {
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": features},
    }
    lines = (
        f"{key}: {msgspec.json.encode(value).decode()}" for key, value in values.items()
    )  # JSON is YAML.
    return "\n".join(["---", *lines, "---"])


def _feature(manifest: Manifest, field: dict[str, Any], role: str) -> tuple[str, ...]:
    name = field["name"]
    source = (
        f"the service {name} {manifest.services.get(name, '')}"
        if field["source"] == "service"
        else "a property"
    )
    return name, role, _TYPES[field["type"]] + ", several" * field["multiple"], source


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[f"{cell:,}" if isinstance(cell, int) else _plain(str(cell)) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
