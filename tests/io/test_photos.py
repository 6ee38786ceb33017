"""Photos and masks as people have them, through mcr_infer. Pillow is the oracle."""

import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFilter, ImageOps

from programs import infer, pixels

SIZE = (160, 96)
HOLE = (20, 30, 44, 50)
ORIENTATION = 0x112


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

    def result(photo, name="a.png", mask=None, mask_name="mask.png", status=0, flags=(), **options):
        photo.save(tmp_path / name, **options)
        (mask or rectangle()).save(tmp_path / mask_name)
        said = infer(model, tmp_path / name, tmp_path / mask_name, tmp_path / "out", *flags, status=status)
        return said if status else (tmp_path / name, tmp_path / "out" / name)

    return result


def save_stored(photo, file, orientation):
    """Pillow would turn a TIFF upright before it saves it."""
    if file.suffix == ".tif":
        tifffile.imwrite(file, np.asarray(photo), extratags=[(ORIENTATION, "H", 1, orientation)])
    else:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        photo.save(file, exif=exif)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_the_mask_is_read_against_the_upright_photo(model, photo, tmp_path, suffix):
    (tmp_path / "in").mkdir()
    for orientation in range(1, 9):
        stored = photo.resize(SIZE[::-1]) if orientation > 4 else photo
        save_stored(stored, tmp_path / f"in/{orientation}{suffix}", orientation)
    rectangle().save(tmp_path / "mask.png")
    infer(model, tmp_path / "in", tmp_path / "mask.png", tmp_path / "out")
    for orientation in range(1, 9):
        files = (io.BytesIO((tmp_path / side / f"{orientation}{suffix}").read_bytes()) for side in ("in", "out"))
        before, after = (np.asarray(ImageOps.exif_transpose(Image.open(file))) for file in files)
        assert Image.fromarray((before != after).any(axis=2)).getbbox() == pytest.approx(HOLE, abs=20)


def cut_out(photo):
    photo = photo.convert("RGBA")
    photo.putalpha(rectangle(background=255, paint=0))
    return photo


def keyed():
    mask = rectangle("RGB", "white", "red")
    mask.info["transparency"] = (255, 255, 255)
    return mask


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
    "twice the size": rectangle(size=(320, 192)),
    "0 and 255 in 16 bits": rectangle("I;16", 0, 255),
    "gray on a layer": rectangle("LA", (0, 0), (90, 255)),
    "a transparent colour": keyed(),
    "jpeg": rectangle(),
    "tiff": rectangle("1"),
    "webp": rectangle(),
    "bmp": rectangle("1"),
}
INVERTED = {
    "black on white": rectangle(background=255, paint=0),
    "zero on one": rectangle(background=1, paint=0),
    "black on red": rectangle("RGB", "red", "black"),
    "red on white": rectangle("RGB", "white", "red"),
    "black on a layer": MASKS["black on a layer"],
    "cut out": cut_out(Image.linear_gradient("L").resize(SIZE)),
    "soft": rectangle(background=255, paint=0).filter(ImageFilter.GaussianBlur(0.5)),
    "jpeg": rectangle(background=255, paint=0),
}


@pytest.mark.parametrize(("masks", "flags"), [(MASKS, []), (INVERTED, ["--invert"])], ids=["plain", "inverted"])
def test_a_mask_gives_the_same_however_it_is_saved(model, remove, photo, tmp_path, masks, flags):
    expected = pixels(remove(photo)[1])
    (tmp_path / "in").mkdir()
    for kind, mask in masks.items():
        photo.save(tmp_path / f"in/{kind}.png")
        mask.save(tmp_path / f"in/{kind}_mask.{kind if kind in ('jpeg', 'tiff', 'webp', 'bmp') else 'png'}")
    infer(model, tmp_path / "in", tmp_path / "in", tmp_path / "out", *flags)
    assert [kind for kind in masks if not np.array_equal(pixels(tmp_path / f"out/{kind}.png"), expected)] == []


def test_an_empty_mask_copies_the_file(remove, photo):
    before, after = remove(photo, "a.jpg", rectangle(paint=0))
    assert before.read_bytes() == after.read_bytes()


def test_what_cannot_be_used_is_explained(remove, photo):
    assert "mask.png: the mask is 96x160" in remove(photo, mask=rectangle(size=SIZE[::-1]), status=1)
    assert "mask.png: looks like a photo" in remove(photo, mask=photo.convert("L"), status=1)
    assert "mask.png: cannot tell whether" in remove(photo, mask=cut_out(photo), status=1)
    assert "a.gif: not a JPEG" in remove(photo, "a.gif", status=1)
    assert "a.tif: its samples are not unsigned" in remove(photo.convert("F"), "a.tif", status=1)
    for name in ("a.png", "a.webp", "a.tif"):
        frames = {"save_all": True, "append_images": [photo.rotate(90)]}
        assert f"{name}: holds several pictures" in remove(photo, name, status=1, **frames)


def test_a_photo_past_the_limit_is_refused_by_its_header(model, photo, tmp_path):
    """These files have no pixels to go with their size, so decoding would give another message."""
    small = photo.resize((259, 259))
    (tmp_path / "in").mkdir()
    for name, code in (("a.png", ">II"), ("a.jpg", ">HH"), ("a.bmp", "<II"), ("a.tif", "<I")):
        small.save(file := tmp_path / "in" / name)
        sides = len(code) - 1
        file.write_bytes(
            file.read_bytes().replace(struct.pack(code, *[259] * sides), struct.pack(code, *[16000] * sides), 3 - sides)
        )
    rectangle().save(tmp_path / "mask.png")
    said = infer(model, tmp_path / "in", tmp_path / "mask.png", tmp_path / "out", status=1)
    assert said.count("its size is 16000x16000; the limit is 250 megapixels") == 4
