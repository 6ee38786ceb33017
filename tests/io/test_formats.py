"""Every kind of samples that photos have, through mcr_infer. pypng, tifffile and Pillow are the oracles."""

from functools import partial

import numpy as np
import png
import pytest
import tifffile
from PIL import Image

from programs import infer

SIZE = (163, 97)  # which fills no whole byte, tile or block
HOLE = np.s_[30:50, 20:44]
FAR = np.s_[:, 80:]
GRAYS = np.array([0.299, 0.587, 0.114])


def scaled(values, bits):
    return np.rint(values * (2**bits - 1)).astype(np.uint16 if bits == 16 else np.uint8)


def gray(rgba):
    return (rgba[..., :3] @ GRAYS)[..., None]


def inks(rgba, black=0.6):
    """CMYK with this share of the most black that the colour allows."""
    left = 1 - black * (1 - rgba[..., :3].max(-1, keepdims=True))
    return np.concatenate([1 - rgba[..., :3] / left, 1 - left], -1)


def indexed(rgba):
    """In a palette of 6 x 6 x 6 colours."""
    return np.rint(rgba[..., :3] * 5).astype(np.uint8) @ np.array([36, 6, 1], np.uint8)


CUBE = np.stack(np.unravel_index(np.arange(216), (6, 6, 6)), -1) * 51
CHANNELS = {
    "gray": gray,
    "gray-alpha": lambda rgba: np.concatenate([gray(rgba), rgba[..., 3:]], -1),
    "rgb": lambda rgba: rgba[..., :3],
    "rgba": lambda rgba: rgba,
    "premultiplied": lambda rgba: np.concatenate([rgba[..., :3] * rgba[..., 3:], rgba[..., 3:]], -1),
    "negative": lambda rgba: 1 - gray(rgba),
    "cmyk": inks,
    "cmyk-alpha": lambda rgba: np.concatenate([inks(rgba), rgba[..., 3:]], -1),
}


def write_png(channels, bits, file, rgba, **options):
    samples = indexed(rgba) if channels == "palette" else scaled(CHANNELS[channels](rgba), bits)
    if "transparent" in options:
        samples[:, -9:] = options["transparent"]
    kind = {"greyscale": "gray" in channels, "alpha": channels in ("gray-alpha", "rgba"), "bitdepth": bits}
    with file.open("wb") as stream:
        png.Writer(*SIZE, **kind, **options).write(stream, samples.reshape(SIZE[1], -1))


def write_tiff(channels, bits, photometric, file, rgba, **options):
    samples = indexed(rgba) if channels == "palette" else scaled(CHANNELS[channels](rgba), bits).squeeze()
    if options.get("planarconfig") == "separate":
        samples = samples.transpose(2, 0, 1)
    tifffile.imwrite(file, samples > 0 if bits == 1 else samples, photometric=photometric, metadata=None, **options)


def write_with_pillow(mode, file, rgba, **options):
    channels = {"CMYK": "cmyk", "L": "gray", "1": "gray", "RGB": "rgb", "RGBA": "rgba"}[mode]
    data = scaled(CHANNELS[channels](rgba), 8).tobytes()
    Image.frombytes("L" if mode == "1" else mode, SIZE, data).convert(mode, dither=0).save(file, **options)


TIFF_MAP = np.pad(CUBE.T * 257, ((0, 0), (0, 40))).astype(np.uint16)
KINDS = {
    **{f"gray{bits}.png": partial(write_png, "gray", bits) for bits in (1, 2, 4, 8, 16)},
    **{
        f"{channels}{bits}.png": partial(write_png, channels, bits)
        for channels in ("gray-alpha", "rgb", "rgba")
        for bits in (8, 16)
    },
    "interlaced.png": partial(write_png, "rgb", 8, interlace=True),
    "keyed.png": partial(write_png, "rgb", 8, transparent=(1, 2, 3)),
    "gray-keyed.png": partial(write_png, "gray", 16, transparent=300),
    "palette.png": partial(write_png, "palette", 8, palette=CUBE.tolist()),
    "palette-alpha.png": partial(write_png, "palette", 8, palette=[(*entry, 200) for entry in CUBE.tolist()]),
    "gray1.tif": partial(write_tiff, "gray", 1, "minisblack"),
    "gray16.tif": partial(write_tiff, "gray", 16, "minisblack", byteorder=">"),
    "gray-negative.tif": partial(write_tiff, "negative", 8, "miniswhite"),
    "gray-alpha.tif": partial(write_tiff, "gray-alpha", 8, "minisblack", extrasamples=["unassalpha"]),
    "strips.tif": partial(write_tiff, "rgb", 8, "rgb", rowsperstrip=7, compression="zlib"),
    "tiles.tif": partial(write_tiff, "rgb", 16, "rgb", tile=(32, 48), compression="zlib", byteorder=">"),
    "planes.tif": partial(write_tiff, "rgba", 16, "rgb", planarconfig="separate", extrasamples=["unassalpha"]),
    "big.tiff": partial(write_tiff, "rgb", 8, "rgb", bigtiff=True),
    "premultiplied.tif": partial(write_tiff, "premultiplied", 16, "rgb", extrasamples=["assocalpha"]),
    "palette.tif": partial(write_tiff, "palette", 8, "palette", colormap=TIFF_MAP),
    "cmyk16.tif": partial(write_tiff, "cmyk", 16, "separated"),
    "cmyk-alpha.tif": partial(write_tiff, "cmyk-alpha", 8, "separated", extrasamples=["unassalpha"]),
    "pillow-lzw.tif": partial(write_with_pillow, "RGB", compression="tiff_lzw"),
    "pillow-gray1-fax.tif": partial(write_with_pillow, "1", compression="group4"),
    "pillow-lossy.tif": partial(write_with_pillow, "RGB", compression="jpeg", quality=95),
    "lossy.jpg": partial(write_with_pillow, "RGB", quality=95),
    "lossy-progressive.jpg": partial(write_with_pillow, "RGB", quality=95, progressive=True, subsampling=0),
    "gray-lossy.jpg": partial(write_with_pillow, "L", quality=95),
    "cmyk-lossy.jpg": partial(write_with_pillow, "CMYK", quality=95),
    "lossy.webp": partial(write_with_pillow, "RGB", quality=95),
    "rgba.webp": partial(write_with_pillow, "RGBA", lossless=True, exact=True),
    "rgb.bmp": partial(write_with_pillow, "RGB"),
    "really-a-png.jpg": partial(write_with_pillow, "RGB", format="PNG"),
}


def read(file):
    """What kind of samples the file has, and the samples."""
    if file.suffix == ".png":
        _, height, rows, info = png.Reader(bytes=file.read_bytes()).read()
        kind = [info.get(key) for key in ("greyscale", "alpha", "bitdepth", "transparent")] + ["palette" in info]
        return kind, np.array(list(rows)).reshape(height, -1, info["planes"])
    if ".tif" in file.name and "pillow" not in file.name:
        with tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            kind = [page.photometric, page.bitspersample, page.extrasamples, page.compression, tiff.is_bigtiff]
            samples = page.asarray()
            return kind, np.atleast_3d(samples.transpose(1, 2, 0) if page.axes == "SYX" else samples)
    picture = Image.open(file)
    compression = picture.info.get("compression") if "lossy" not in file.name else None
    return [picture.format, picture.mode, compression, "progressive" in picture.info], np.atleast_3d(picture)


def shown(file):
    """Its colours in [0, 1], as RGB or gray."""
    if "palette" in file.name:
        return np.asarray(Image.open(file).convert("RGBA"))[..., :3] / 255
    samples = read(file)[1]
    values = samples / next(2**bits - 1 for bits in (1, 2, 4, 8, 16) if samples.max() < 2**bits)
    if "cmyk" in file.name:
        return (1 - values[..., :3]) * (1 - values[..., 3:4])
    values = 1 - values if "negative" in file.name else values
    values = values / values[..., 3:] if "premultiplied" in file.name else values
    return values[..., : 1 if "gray" in file.name else 3]


@pytest.fixture(scope="module")
def folder(model, scenes, tmp_path_factory):
    """Each kind with two objects, and the results."""
    folder = tmp_path_factory.mktemp("formats")
    rgba = np.asarray(Image.open(scenes / "targets/00000.png").convert("RGBA").resize(SIZE)) / 255
    rgba[..., 3] = np.linspace(0.5, 1, SIZE[0])
    for name, colour in (("red", (1, 0, 0, 1)), ("ghost", (0, 1, 0.5, 0.1))):
        rgba[HOLE] = colour
        (folder / "photos" / name).mkdir(parents=True)
        for kind, write in KINDS.items():
            write(folder / "photos" / name / kind, rgba)
    mask = np.zeros(SIZE[::-1], bool)
    mask[HOLE] = True
    Image.fromarray(mask).save(folder / "mask.png")
    infer(model, folder / "photos", folder / "mask.png", folder / "out")
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_the_kind_and_the_far_samples_stay(folder, kind):
    (before, old), (after, new) = (read(folder / side / "red" / kind) for side in ("photos", "out"))
    assert after == before
    assert np.array_equal(new[FAR], old[FAR])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "gray1." not in kind and "gray1-" not in kind])
def test_the_hole_looks_as_in_a_plain_photo(folder, kind):
    plain = (
        "gray-alpha8.png"
        if "gray-alpha" in kind or "gray-keyed" in kind
        else "gray8.png"
        if "gray" in kind
        else "rgb8.png"
    )
    error = np.abs(shown(folder / "out/red" / kind) - shown(folder / "out/red" / plain))[HOLE].mean()
    coarse = any(word in kind for word in ("palette", "gray2", "gray4"))
    assert error < (0.12 if coarse else 0.04 if "lossy" in kind else 0.005)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "lossy" not in kind])
def test_nothing_of_the_object_is_left_in_the_file(folder, kind):
    assert (folder / "photos/red" / kind).read_bytes() != (
        folder / "photos/ghost" / kind
    ).read_bytes() or "gray1" in kind
    assert (folder / "out/red" / kind).read_bytes() == (folder / "out/ghost" / kind).read_bytes()


def test_the_objects_colour_leaves_the_palette(folder):
    before, after = (Image.open(folder / side / "red/palette.png").palette.colors for side in ("photos", "out"))
    assert (255, 0, 0) in before.keys() - after.keys()


def test_a_patch_has_as_much_black_ink_as_its_surroundings(folder):
    file = folder / "out/red/cmyk16.tif"
    assert np.abs(read(file)[1] / 65535 - inks(shown(file)))[HOLE].max() < 0.02


def test_every_kind_is_named_when_it_is_cut_off(model, folder, tmp_path):
    for kind in KINDS:
        whole = (folder / "photos/red" / kind).read_bytes()
        (tmp_path / kind).write_bytes(whole[: len(whole) * 9 // 10])
    said = infer(model, tmp_path, folder / "mask.png", folder / "none", status=1)
    assert [kind for kind in KINDS if f"/{kind}: the picture is damaged or cut off" not in said] == []
    assert not (folder / "none").exists()
