"""The style sheets, scripts and icon."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Response

from corpusmill.model import digest

router = APIRouter()

FILES = {path.name: path.read_bytes() for path in (files(__package__) / "static").iterdir()}
_VERSIONS = {name: f"{digest(data):x}" for name, data in FILES.items()}
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def asset_url(name: str) -> str:
    """It changes with the file, so browsers may keep the file for good."""
    return f"/static/{name}?v={_VERSIONS[name]}"


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404)
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(FILES[name], media_type=_MEDIA_TYPES[PurePath(name).suffix], headers=headers)


@router.get("/favicon.ico")
async def favicon() -> Response:
    return Response(FILES["icon.svg"], media_type=_MEDIA_TYPES[".svg"])
