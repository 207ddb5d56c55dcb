"""The media types that the built-in enrichers and renditions read."""

from fnmatch import fnmatchcase

PHOTOS = tuple(
    f"image/{name}"
    for name in (
        *("jpeg", "pjpeg", "png", "apng", "gif", "tiff", "webp", "heic*", "heif*", "avif", "jp2", "jpx"),
        *("*bmp", "*photoshop", "*icon", "x-portable-*"),
    )
)
VIDEOS = ("video/*",)
RECORDINGS = ("audio/*", *VIDEOS)
TEXTS = ("text/*",)


def is_photo(media_type: str) -> bool:
    return any(fnmatchcase(media_type, pattern) for pattern in PHOTOS)


def is_recording(media_type: str) -> bool:
    return media_type.startswith(("audio/", "video/"))


def is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("xml", "json"))
