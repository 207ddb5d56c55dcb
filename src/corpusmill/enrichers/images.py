"""Photos as cameras and designers save them, turned into upright sRGB pixels without any metadata.

Whatever leaves for a provider or a dataset is encoded again from those pixels, so that no position,
in EXIF, XMP, IPTC or an embedded preview, can travel with it.
"""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Annotated, Literal

import msgspec
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, UnidentifiedImageError

from corpusmill.document import Document
from corpusmill.enrichers.media_types import is_photo, is_text
from corpusmill.errors import DocumentError, Skip
from corpusmill.model import Content

JPEG = "image/jpeg"
MAX_PIXELS = 300_000_000
MAX_JPEG_SIDE = 65_500

# Pillow knows more formats, but opens some of them, such as EPS, by running another program.
_FORMATS = ("JPEG", "PNG", "GIF", "TIFF", "WEBP", "HEIF", "AVIF", "JPEG2000", "BMP", "PSD", "ICO", "PPM")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_BARE_ENDINGS = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
"""How a file ends if nothing is appended, such as the film of a phone's motion photo."""
_HARMLESS = (
    "jfif",
    "dpi",
    "progress",
    "adobe",
    "gamma",
    "srgb",
    "chromaticity",
    "transparency",
    "icc_profile",
)

_decoding = threading.Lock()
"""Many threads wait on a provider, and the pixels of one photo each would not fit into memory."""

Image.init()
pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class Preparation(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a dataset's images are made, and so how a model that was trained on it must see new ones."""

    width: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 299
    height: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 299
    fit: Literal["stretch", "crop", "contain"] = "stretch"
    quality: Annotated[int, msgspec.Meta(ge=1, le=100)] = 90


def prepare(data: bytes, preparation: Preparation) -> bytes:
    """The JPEG that a dataset holds for an image."""
    size = (preparation.width, preparation.height)
    image = open_image(data, at_least=max(size))
    if preparation.fit == "crop":
        image = ImageOps.fit(image, size)
    elif preparation.fit == "contain":
        scale = min(size[0] / image.width, size[1] / image.height)
        image = ImageOps.pad(_scaled(image, scale), size, color="white")
    else:
        image = image.resize(size)
    return to_jpeg(image, preparation.quality)


def open_image(data: bytes, at_least: int | None = None) -> Image.Image:
    """RGB pixels. With `at_least`, a JPEG may be decoded smaller, down to that many pixels a side."""
    with _opened(data) as image:
        if at_least:
            image.draft(None, (at_least, at_least))
        return _plain(image)


def open_shrunk(data: bytes, max_side: int) -> Image.Image:
    with _opened(data) as image:
        scale = max_side / max(image.size)
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        return shrunk(_plain(image), max_side)


def open_pages(data: bytes) -> Iterator[Image.Image]:
    """Each page of a scanned TIFF."""
    with _opened(data) as image:
        for page in ImageSequence.Iterator(image):
            yield _plain(page)


def without_metadata(doc: Document) -> Content:
    """An image as it is if it holds no metadata, and else as a JPEG."""
    if is_text(doc.media_type):
        return doc.content
    if not is_photo(doc.media_type):
        raise Skip("media_type", doc.media_type, f"The position cannot be removed from {doc.media_type}")
    with _opened(doc.data) as image:
        image.load()  # A PNG may keep its metadata behind the pixels.
        ending = _BARE_ENDINGS.get(image.format or "")
        if ending and doc.data.endswith(ending) and all(str(key).startswith(_HARMLESS) for key in image.info):
            return doc.content
        return named_jpeg(within_limits(_plain(image)), doc)


def named_jpeg(data: bytes, doc: Document) -> Content:
    return Content(data, JPEG, f"{PurePosixPath(doc.name).stem}.jpg")


def shrunk(image: Image.Image, max_side: int) -> Image.Image:
    scale = max_side / max(image.size)
    return _scaled(image, scale) if scale < 1 else image


def to_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    output = io.BytesIO()
    image.save(output, "JPEG", quality=quality)
    return output.getvalue()


def for_provider(doc: Document, max_bytes: int | None, max_side: int, min_side: int = 1) -> bytes:
    with _decoding:
        return within_limits(open_shrunk(doc.data, max_side), max_bytes, max_side, min_side)


def within_limits(
    image: Image.Image, max_bytes: int | None = None, max_side: int = MAX_JPEG_SIDE, min_side: int = 1
) -> bytes:
    """A JPEG that a provider takes. Nothing is cropped, so boxes in fractions hold for the original."""
    image = shrunk(image, max_side)
    while True:
        sent = image.resize((max(image.width, min_side), max(image.height, min_side)))
        data = to_jpeg(sent)
        if max_bytes is None or len(data) <= max_bytes:
            return data
        if max(image.size) <= min_side:
            raise DocumentError("image", "too_large", f"No JPEG of it fits into {max_bytes} bytes.")
        image = _scaled(image, 0.9 * math.sqrt(max_bytes / len(data)))


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    return image.resize((max(1, int(image.width * scale + 1e-6)), max(1, int(image.height * scale + 1e-6))))


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise DocumentError("image", "too_large", f"It has more than {MAX_PIXELS:,} pixels.") from error
    except UnidentifiedImageError as error:
        raise DocumentError("image", "unreadable", f"It is none of {', '.join(_FORMATS)}.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise DocumentError("image", "unreadable", f"The file is damaged: {error}") from error


def _plain(source: Image.Image) -> Image.Image:
    source.load()  # TIFF and HEIF are turned upright while they load, and then lose the tag.
    turn = _UPRIGHT.get(source.getexif().get(ExifTags.Base.Orientation, 1))
    image, alpha = _eight_bit(source), None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
        image, alpha = image.convert(image.mode[:-1]), image.getchannel("A")
    profile = source.info.get("icc_profile")
    to_srgb = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    image = to_srgb.apply(image) if to_srgb else image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    image.info = {}
    return image if turn is None else image.transpose(turn)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys, which turns most of them white."""
    if not image.mode.startswith(("I", "F")):
        return image
    import numpy as np

    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    white = max(float(values.max()), 1.0 if image.mode == "F" else 65535.0)
    return Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Viewers ignore a profile that is damaged or does not suit the pixels, and so does this."""
    with suppress(OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode in ("RGB", "CMYK", "L") and "srgb" not in ImageCms.getProfileDescription(source).lower():
            # Without its one-pixel cache, a transform can be shared by threads.
            flags = ImageCms.Flags.NOCACHE
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags)
    return None
