import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageFilter, PngImagePlugin

from corpusmill import Content, Document, DocumentError, Skip
from corpusmill.decorators import definitions_in
from corpusmill.enrichers import images, quality
from corpusmill.services import renditions
from support.enriching import PLACE, documents, flag, is_flag, located_photo, sample_photo, saved

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"]


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize("format", FORMATS)
def test_a_photo_comes_out_upright_and_without_its_place(format):
    data = located_photo(format)
    cleaned = images.without_metadata(Document("a", Content(data, f"image/{format.lower()}"))).data
    for sent in (cleaned, images.prepare(data, images.Preparation(width=80, height=48))):
        assert is_flag(opened(sent))
        assert PLACE.encode() not in sent
        assert not opened(sent).getexif()


@pytest.mark.parametrize(("orientation", "turn"), [(2, 0), (3, 3), (4, 1), (5, 5), (6, 2), (7, 6), (8, 4)])
def test_every_orientation(orientation, turn):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert is_flag(images.open_image(saved(flag().transpose(turn), exif=exif)))


def test_only_an_image_without_metadata_is_passed_on_as_it_is():
    plain, note = saved(flag(), "PNG"), PngImagePlugin.PngInfo()
    note.add_text("Location", PLACE)
    assert images.without_metadata(Document("a", Content(plain, "image/png"))).data == plain
    for data in (
        saved(flag(), "PNG", pnginfo=note),
        saved(flag(), comment=PLACE),
        saved(flag()) + PLACE.encode(),
    ):
        assert PLACE.encode() not in images.without_metadata(Document("a", Content(data, "image/png"))).data
    with pytest.raises(Skip):
        images.without_metadata(Document("a", Content(b"raw", "image/x-canon-cr2")))


@pytest.mark.parametrize(
    ("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LAB", "TIFF"), ("P", "GIF"), ("RGBA", "WEBP")]
)
def test_colour_modes(mode, format):
    assert is_flag(images.open_image(saved(flag().convert(mode), format)))


def test_deep_grey_and_transparency():
    grey = Image.fromarray(np.full((8, 8), 0x8000, np.uint16))
    assert images.open_image(saved(grey, "TIFF")).getpixel((0, 0)) == (128, 128, 128)
    assert images.open_image(saved(grey, "PNG")).getpixel((0, 0)) == (128, 128, 128)
    for clear in (Image.new("RGBA", (8, 8)), Image.new("LA", (8, 8))):
        assert images.open_image(saved(clear, "PNG")).getpixel((0, 0)) == (255, 255, 255)
    assert (
        images.open_image(saved(Image.new("P", (8, 8)), "GIF", transparency=0)).getpixel((0, 0)) == (255,) * 3
    )


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    red = Image.new("RGB", (8, 8), "red")
    assert images.open_image(saved(red, "PNG", icc_profile=swapped)).getpixel((0, 0)) == (0, 0, 255)
    assert images.open_image(saved(red, "PNG", icc_profile=b"damaged")).getpixel((0, 0)) == (255, 0, 0)


def test_images_are_scaled_to_a_limit():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (600, 900, 3), np.uint8))
    small = images.within_limits(noise, max_bytes=40_000)
    assert 15_000 < len(small) <= 40_000
    assert opened(small).width / opened(small).height == pytest.approx(1.5, abs=0.02)
    assert opened(images.within_limits(flag((2000, 10)), max_side=1000, min_side=80)).size == (1000, 80)


@pytest.mark.parametrize("fit", ["stretch", "crop", "contain"])
def test_preparation_gives_the_size_asked_for(fit):
    for size in ((160, 96), (3000, 1)):
        assert opened(images.prepare(saved(flag(size)), images.Preparation(fit=fit))).size == (299, 299)


@pytest.mark.parametrize("data", [b"", b"%!PS-Adobe-3.0 EPSF-3.0\n", located_photo()[:-200]])
def test_what_is_no_whole_image_fails_its_document(data):
    with pytest.raises(DocumentError, match="image:unreadable"):
        images.open_image(data)


def test_too_many_pixels_are_refused_before_they_are_decoded():
    with pytest.raises(DocumentError, match="image:too_large"):
        images.open_image(b"P5 100000 100000 255 ")


def test_renditions_only_scale_down():
    sizes = {}
    for definition in definitions_in(renditions)[:4]:
        [doc] = documents(definition.service, [(saved(flag((1500, 1000))), "image/jpeg")])
        sizes[definition.service.name] = opened(definition.function(doc)).size
    assert sizes == {
        "thumbnail": (100, 66),
        "small": (560, 373),
        "medium": (1000, 666),
        "full_hd": (1500, 1000),
    }


def test_quality_follows_what_was_done_to_a_photo():
    def words(image):
        return {label.label for label in quality.rate(saved(image)).labels}

    photo = sample_photo("astronaut.png")
    assert words(photo) == {"Very sharp", "Bright", "High contrast", "Colour"}
    assert "Very blurry" in words(photo.filter(ImageFilter.GaussianBlur(5)))
    assert "Very blurry" in words(sample_photo("clock_motion.png"))
    assert {"Very dark", "Low contrast"} <= words(photo.point(lambda value: value // 10))
    assert "Very bright" in words(photo.point(lambda value: 200 + value // 5))
    assert "Greyscale" in words(photo.convert("L"))
    assert quality.rate(saved(flag(), "PNG")).tags[0].label.startswith("#0000f")
    assert "Very blurry" in words(Image.new("RGB", (1, 1)))
