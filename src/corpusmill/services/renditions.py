"""Photos at smaller sizes, and pictures from videos. None of them carries metadata."""

from collections.abc import Callable

import msgspec

from corpusmill import Content, Document, converter
from corpusmill.enrichers.media_types import PHOTOS, VIDEOS

SIZES = {"thumbnail": 100, "small": 560, "medium": 1000, "full_hd": 1920}


def _rendition(name: str, size: int) -> Callable[[Document], bytes]:
    def render(doc: Document) -> bytes:
        from corpusmill.enrichers import images

        photo = images.open_shrunk(doc.data, int(doc.options["size"]))
        return images.to_jpeg(photo, int(doc.options["quality"]))

    render.__doc__ = f"Scale a photo down to an upright JPEG of at most {size} pixels a side."
    options = {"size": size, "quality": 85}
    code = ["../enrichers/images.py"]
    return converter(name=name, output="image/jpeg", accepts=PHOTOS, options=options, code=code)(render)


RENDITIONS = [_rendition(name, size) for name, size in SIZES.items()]


@converter(
    output="application/json",
    accepts=VIDEOS,
    options={"frames": 9, "size": 1000},
    code=["../enrichers/images.py", "../enrichers/recordings.py"],
)
def storyboard(doc: Document) -> Content:
    """Take evenly spaced pictures from a video: a bundle of JPEGs, and a list of their times."""
    from corpusmill.enrichers import images, recordings

    index, files = [], {}
    for number, (second, picture) in enumerate(recordings.frames(doc.data, int(doc.options["frames"])), 1):
        name = f"frame-{number:03}.jpg"
        files[name] = images.to_jpeg(images.shrunk(picture, int(doc.options["size"])))
        index.append({"file": name, "time": second})
    return Content(msgspec.json.encode(index), "application/json", "storyboard.json", files)
