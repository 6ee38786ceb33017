"""Metadata stays, and each place where cameras and editors keep a picture of the photo is emptied."""

import base64
import io
import struct
import zlib

import numpy as np
import png
import pytest
import tifffile
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin

from programs import infer

ARTIST, EXIF, GPS, LENS, MAKER_NOTE, PRIVATE = 0x13B, 0x8769, 0x8825, 0xA434, 0x927C, 65000
SECRET = b"the object, 0123456789."  # stands for a picture of a kind that cannot be recognised
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PHOTO = Image.linear_gradient("L").resize((96, 64)).convert("RGB")


def encoded(picture, kind, **options):
    picture.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


THUMBNAIL = encoded(Image.new("RGB", (8, 8), "red"), "JPEG", comment=SECRET)
IN_BASE64 = base64.b64encode(THUMBNAIL)
XMP = b"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="x" xmlns:dc="d" xmlns:GDepth="g" xmlns:own="o" xmp:Rating="5" GDepth:Data="%s">
<xmp:Thumbnails><rdf:Alt><rdf:li>%s</rdf:li></rdf:Alt></xmp:Thumbnails><own:copy>%s</own:copy>
<dc:rights>Caf\xc3\xa9 &amp; Co</dc:rights></rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>""" % (
    SECRET,
    SECRET,
    IN_BASE64,
)
IPTC = b"\x1c\x02\x78\0\x07A beach" + b"\x1c\x02\xca" + struct.pack(">H", len(SECRET)) + SECRET


def resource(number, data):
    return (
        b"8BIM" + struct.pack(">H", number) + b"\x02no\0" + struct.pack(">I", len(data)) + data + bytes(len(data) % 2)
    )


RESOURCES = resource(0x40C, SECRET) + resource(0x404, IPTC) + resource(0x7D0, SECRET)


def tags():
    exif = Image.Exif()
    exif.update({ARTIST: "MCR", PRIVATE: THUMBNAIL, EXIF: {LENS: "50 mm", MAKER_NOTE: SECRET}, GPS: {1: "N"}})
    return exif


def exif_with_thumbnail():
    """Pillow writes no second directory, so that is linked in here."""
    data = bytearray(tags().tobytes()[6:])
    (count,) = struct.unpack_from(">H", data, 8)
    struct.pack_into(">I", data, 10 + 12 * count, len(data))
    second = struct.pack(">HHHIIHHIII", 2, 0x201, 4, 1, len(data) + 30, 0x202, 4, 1, len(THUMBNAIL), 0)
    return b"Exif\0\0" + data + second + THUMBNAIL


def jpeg():
    markers = [
        (0xE0, b"JFXX\0\x10" + THUMBNAIL),
        (0xE1, b"http://ns.adobe.com/xmp/extension/\0" + SECRET),
        (0xE2, b"MPF\0" + SECRET),
        (0xEB, b"JP" + SECRET),
        (0xED, b"Photoshop 3.0\0" + RESOURCES),
    ]
    extra = b"".join(struct.pack(">BBH", 0xFF, kind, len(data) + 2) + data for kind, data in markers)
    options = {"xmp": XMP, "icc_profile": PROFILE, "comment": "Low tide", "dpi": (300, 300), "extra": extra}
    return encoded(PHOTO, "JPEG", exif=exif_with_thumbnail(), **options) + THUMBNAIL


def png_with(exif_as_text):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    info.add_text("Comment", "Low tide", zip=True)
    info.add_text("workflow", "data:image/jpeg;base64," + IN_BASE64.decode())
    info.add(b"prVW", SECRET)
    profiles = {"8bim": RESOURCES} | ({"exif": exif_with_thumbnail()} if exif_as_text else {})
    for name, data in profiles.items():
        info.add_text(f"Raw profile type {name}", f"\n{name}\n{len(data):8}\n{data.hex()}\n", zip=True)
    exif = b"" if exif_as_text else exif_with_thumbnail()
    return encoded(PHOTO, "PNG", pnginfo=info, exif=exif, icc_profile=PROFILE, dpi=(300, 300))


def tiff():
    info = dict(tags())
    info.update({700: XMP, 34377: RESOURCES, 37724: SECRET})
    return encoded(PHOTO, "TIFF", tiffinfo=info, icc_profile=PROFILE, dpi=(300, 300))


FILES = {
    "a.jpg": jpeg,
    "a.png": lambda: png_with(False),
    "gimp.png": lambda: png_with(True),
    "a.webp": lambda: encoded(PHOTO, "WEBP", exif=exif_with_thumbnail(), xmp=XMP, icc_profile=PROFILE),
    "a.tif": tiff,
}


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("metadata")
    (folder / "photos").mkdir()
    for name, make in FILES.items():
        (folder / "photos" / name).write_bytes(make())
    preview = np.frombuffer(SECRET * 3, np.uint8).reshape(1, -1, 3)
    with tifffile.TiffWriter(folder / "photos/pyramid.tif") as writer:
        writer.write(np.asarray(PHOTO), subifds=1)
        for _ in range(2):  # the first under the photo, and the second after it
            writer.write(preview, subfiletype=1, photometric="rgb")
    mask = Image.new("L", PHOTO.size)
    mask.paste(255, (10, 10, 30, 30))
    mask.save(folder / "mask.png")
    infer(model, folder / "photos", folder / "mask.png", folder / "out")
    return folder


def unpacked(file):
    """The file's bytes, and those of its compressed texts."""
    data = file.read_bytes()
    if file.suffix == ".png":
        for kind, chunk in png.Reader(bytes=data).chunks():
            if kind in (b"zTXt", b"iTXt"):
                data += zlib.decompress(chunk.split(b"\0", 1)[1].lstrip(b"\0\1")).replace(b"\n", b"")
    return data


@pytest.mark.parametrize("name", [*FILES, "pyramid.tif"])
def test_no_embedded_picture_is_left(folder, name):
    forms = [SECRET, SECRET.hex().encode(), IN_BASE64[:60]]
    assert SECRET in unpacked(folder / "photos" / name)
    assert [form for form in forms if form in unpacked(folder / "out" / name)] == []


@pytest.mark.parametrize("name", FILES)
def test_the_rest_stays(folder, name):
    before, after = (Image.open(folder / side / name) for side in ("photos", "out"))
    exif = after.getexif()
    assert (exif[ARTIST], exif.get_ifd(EXIF)[LENS], exif.get_ifd(GPS)[1]) == ("MCR", "50 mm", "N")
    assert after.info["icc_profile"] == PROFILE
    assert all(text in after.info["xmp"] for text in (b'xmp:Rating="5"', "Café &amp; Co".encode()))
    for key in ("dpi", "comment", "Comment"):
        assert after.info.get(key) == before.info.get(key)


def test_captions_stay(folder):
    assert IptcImagePlugin.getiptcinfo(Image.open(folder / "out/a.jpg")) == {(2, 120): b"A beach"}
    assert b"A beach" in unpacked(folder / "out/a.tif")
    assert b"A beach".hex().encode() in unpacked(folder / "out/a.png")
