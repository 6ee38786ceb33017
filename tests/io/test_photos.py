"""Photos and masks as people have them, through mcr_infer. Pillow is the oracle."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageFilter, ImageOps

from programs import infer, pixels

SIZE = (160, 96)
HOLE = (20, 30, 44, 50)
FAR = np.s_[:, 80:]
ORIENTATION, ARTIST = 0x112, 0x13B


@pytest.fixture
def photo(scenes):
    return Image.open(scenes / "images/00000.png").resize(SIZE)


def rectangle(mode="L", background=0, paint=255, size=SIZE):
    mask = Image.new(mode, size, background)
    mask.paste(Image.new(mode, size, paint).crop(box := [edge * size[0] // SIZE[0] for edge in HOLE]), box)
    return mask


@pytest.fixture
def remove(model, tmp_path):
    """Saves the photo and the mask, and gives the photo's file and the result's, or the error."""

    def result(photo, name="a.png", mask=None, mask_name="mask.png", status=0, **options):
        photo.save(tmp_path / name, **options)
        (mask or rectangle()).save(tmp_path / mask_name)
        said = infer(model, tmp_path / name, tmp_path / mask_name, tmp_path / "out", status=status)
        return said if status else (tmp_path / name, tmp_path / "out" / name)

    return result


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {"quality": 60}),
        ("a.jpg", "RGB", {"progressive": True, "subsampling": 0}),
        ("a.jpg", "L", {}),
        ("a.png", "RGBA", {}),
        ("a.png", "L", {}),
        ("a.png", "LA", {}),
        ("a.png", "I;16", {}),
        ("a.webp", "RGB", {}),
        ("a.webp", "RGBA", {"lossless": True, "exact": True}),
        ("a.bmp", "RGB", {}),
        ("really-a-png.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_the_format_and_the_far_pixels_stay(remove, photo, name, mode, options):
    picture = (
        Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 251)
        if mode == "I;16"
        else photo.convert(mode)
    )
    if "A" in mode:
        picture.putalpha(Image.linear_gradient("L").resize(SIZE).point(lambda value: max(0, value - 20)))
    before, after = map(Image.open, remove(picture, name, **options))
    assert (after.format, after.mode) == (before.format, "RGBA" if mode == "LA" else before.mode)
    assert np.array_equal(np.asarray(after)[FAR], np.asarray(before.convert(after.mode))[FAR])
    assert not np.array_equal(after.crop(HOLE), before.convert(after.mode).crop(HOLE))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_mask_is_read_against_the_upright_photo(remove, photo, name, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    stored = photo.resize(SIZE[::-1]) if orientation > 4 else photo
    before, after = (np.asarray(ImageOps.exif_transpose(Image.open(file))) for file in remove(stored, name, exif=exif))
    changed = Image.fromarray((before != after).any(axis=2)).getbbox()
    assert changed == pytest.approx(HOLE, abs=20)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_metadata_stays_and_the_thumbnail_goes(remove, photo, name):
    thumbnail = io.BytesIO()
    photo.resize((32, 20)).save(thumbnail, "JPEG")
    thumbnail = thumbnail.getvalue()
    first = struct.pack("<HHHI4sI", 1, ARTIST, 2, 4, b"MCR", 26)
    second = struct.pack("<HHHIIHHIII", 2, 0x201, 4, 1, 56, 0x202, 4, 1, len(thumbnail), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    before, after = remove(photo, name, exif=exif, icc_profile=profile)
    assert thumbnail in before.read_bytes()
    assert thumbnail[-100:] not in after.read_bytes()
    assert Image.open(after).getexif()[ARTIST] == "MCR"
    assert Image.open(after).info["icc_profile"] == profile


MASKS = {
    "zero and one": rectangle(paint=1),
    "one bit": rectangle("1"),
    "palette": rectangle("RGB", "black", "maroon").convert("P"),
    "16 bits": rectangle("I;16", 0, 65535),
    "blue": rectangle("RGB", "black", "blue"),
    "opaque": rectangle("RGBA", "black", "white"),
    "black on a layer": rectangle("RGBA", (255, 255, 255, 0), (0, 0, 0, 128)),
    "half size": rectangle(size=(80, 48)),
    "soft": rectangle().filter(ImageFilter.GaussianBlur(0.5)),
    "jpeg": rectangle(),
}


@pytest.mark.parametrize("kind", MASKS)
def test_a_mask_gives_the_same_however_it_is_saved(remove, photo, kind):
    expected = pixels(remove(photo)[1])
    _, result = remove(photo, mask=MASKS[kind], mask_name="mask.jpg" if kind == "jpeg" else "mask.png")
    assert np.array_equal(pixels(result), expected)


def test_an_empty_mask_copies_the_file(remove, photo):
    before, after = remove(photo, "a.jpg", rectangle(paint=0))
    assert before.read_bytes() == after.read_bytes()


def test_what_cannot_be_used_is_explained(remove, photo):
    assert "mask.png: the mask is 96x160" in remove(photo, mask=rectangle(size=SIZE[::-1]), status=1)
    assert "mask.png: looks like a photo" in remove(photo, mask=photo.convert("L"), status=1)
    assert "a.jpg: CMYK" in remove(photo.convert("CMYK"), "a.jpg", status=1)
    assert "a.gif: not a JPEG" in remove(photo, "a.gif", status=1)
