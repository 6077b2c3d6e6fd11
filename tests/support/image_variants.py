"""One picture, written in the ways that cameras, phones and editors write it."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

# What a camera stores for each EXIF orientation, so that the picture is shown upright.
STORED_AS = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def saved(pixels, kind, mode="RGB", **options):
    image, file = Image.fromarray(np.ascontiguousarray(pixels)), io.BytesIO()
    image = (
        image.quantize(method=Image.Quantize.MAXCOVERAGE) if mode == "P" else image.convert(mode)
    )
    quick = {"WEBP": {"lossless": True, "method": 0}, "PNG": {"compress_level": 1}}
    image.save(file, kind, **quick.get(kind, {}) | options)
    return file.getvalue()


def turned(pixels, orientation, kind, mode="RGB", **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    tag = {"tiffinfo": dict(exif)} if kind == "TIFF" else {"exif": exif.tobytes()}
    return saved(STORED_AS[orientation](pixels), kind, mode, **tag, **options)


def png_16(values, claimed_size=None):
    """Pillow writes no 16-bit colour."""
    height, width = values.shape[:2]
    colour_type = 0 if values.ndim == 2 else {3: 2, 4: 6}[values.shape[2]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = struct.pack(">2I5B", *(claimed_size or (width, height)), 16, colour_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 1), b"IEND")
    )


def tiff_16(*pages, order="<", deflate=False, planar=False, previews=()):
    """`previews` are the numbers of the pages that are marked as such."""
    file = bytearray(b"II*\0" if order == "<" else b"MM\0*") + bytes(4)
    link = 4

    def put(content):
        file.extend(content + bytes(len(content) % 2))
        return len(file) - len(content) - len(content) % 2

    def entry(tag, values):
        code = "I" if tag in (254, 273, 279) else "H"
        content = struct.pack(f"{order}{len(values)}{code}", *values).ljust(4, b"\0")
        place = content if len(content) == 4 else struct.pack(f"{order}I", put(content))
        return struct.pack(f"{order}2HI", tag, 4 if code == "I" else 3, len(values)) + place

    for number, page in enumerate(pages):
        height, width, samples = np.atleast_3d(page).shape
        planes = page.transpose(2, 0, 1) if planar else [page]
        strips = [plane.astype(f"{order}u2").tobytes() for plane in planes]
        strips = [zlib.compress(strip, 1) for strip in strips] if deflate else strips
        tags = {
            254: [number in previews],
            256: [width],
            257: [height],
            258: [16] * samples,
            259: [8 if deflate else 1],
            262: [1 if samples == 1 else 2],
            273: [put(strip) for strip in strips],
            277: [samples],
            278: [height],
            279: [len(strip) for strip in strips],
            284: [2 if planar else 1],
        }
        entries = b"".join(entry(tag, values) for tag, values in tags.items())
        start = put(struct.pack(f"{order}H", len(tags)) + entries + bytes(4))
        struct.pack_into(f"{order}I", file, link, start)
        link = len(file) - 4
    return bytes(file)


def times(pixels, factor):
    return pixels.astype(np.uint16) * factor


def with_scale_bar(pixels):
    marked = np.repeat(pixels[..., 1:2], 3, axis=2)
    marked[8:12, 8:24] = (255, 0, 0)
    return marked


LOSSLESS = {
    "bmp": lambda p: saved(p, "BMP"),
    "bmp alpha": lambda p: saved(p, "BMP", "RGBA"),
    "png": lambda p: saved(p, "PNG"),
    "png alpha": lambda p: saved(p, "PNG", "RGBA"),
    "png 16": lambda p: png_16(times(p, 257)),
    "png 16 with unused alpha": lambda p: png_16(times(np.dstack([p, 0 * p[..., 0]]), 256)),
    "tiff": lambda p: saved(p, "TIFF"),
    "tiff alpha": lambda p: saved(p, "TIFF", "RGBA"),
    "tiff lzw": lambda p: saved(p, "TIFF", compression="tiff_lzw"),
    "tiff packbits": lambda p: saved(p, "TIFF", compression="packbits"),
    "tiff 16": lambda p: tiff_16(times(p, 257)),
    "tiff 16 big-endian": lambda p: tiff_16(times(p, 256), order=">"),
    "tiff 16 deflate": lambda p: tiff_16(times(p, 256), order=">", deflate=True),
    "tiff 16 deflate planes": lambda p: tiff_16(times(p, 256), deflate=True, planar=True),
    "tiff preview last": lambda p: tiff_16(times(p, 257), times(p[::4, ::4], 257), previews=[1]),
    "tiff preview first": lambda p: tiff_16(times(p[::4, ::4], 257), times(p, 257), previews=[0]),
    "webp": lambda p: saved(p, "WEBP"),
    "webp alpha": lambda p: saved(p, "WEBP", "RGBA"),
}
LOSSY = {
    "jpeg": lambda p: saved(p, "JPEG", quality=95),
    "jpeg progressive": lambda p: saved(p, "JPEG", quality=95, progressive=True),
    "webp lossy": lambda p: saved(p, "WEBP", quality=95, lossless=False),
    "png palette": lambda p: saved(p, "PNG", "P", transparency=0),
    "bmp palette": lambda p: saved(p, "BMP", "P"),
    "tiff palette": lambda p: saved(p, "TIFF", "P"),
}
# Each with the words that its message must hold.
REFUSED = {
    "grey jpeg": (lambda p: saved(p, "JPEG", "L"), "greyscale"),
    "grey with alpha": (lambda p: saved(p, "PNG", "LA"), "greyscale"),
    "grey palette": (lambda p: saved(p[..., 1], "PNG", "P"), "greyscale"),
    "grey as rgb": (lambda p: saved(p[..., 1], "JPEG"), "greyscale"),
    "grey lossy webp": (lambda p: saved(p, "WEBP", "L", lossless=False), "greyscale"),
    "grey with a red bar": (lambda p: saved(with_scale_bar(p), "PNG"), "greyscale"),
    "grey png 16": (lambda p: png_16(times(p[..., 1], 257)), "greyscale"),
    "grey tiff 16": (lambda p: tiff_16(times(p[..., 1], 257), order=">"), "greyscale"),
    "grey tiff float": (lambda p: saved(p, "TIFF", "F"), "greyscale"),
    "png 12 in 16": (lambda p: png_16(times(p, 16)), "16-bit file"),
    "tiff 10 in 16": (lambda p: tiff_16(times(p, 4)), "16-bit file"),
    "tiff 14 in 16": (lambda p: tiff_16(times(p, 64), deflate=True), "16-bit file"),
    "tiff 16 planes": (lambda p: tiff_16(times(p, 256), planar=True), "separate planes"),
    "tiff pages": (lambda p: tiff_16(times(p, 257), times(p[::-1], 257)), "several pictures"),
    "raw preview": (lambda p: tiff_16(times(p, 257), previews=[0]), "only a preview"),
    "cmyk jpeg": (lambda p: saved(p, "JPEG", "CMYK"), "CMYK"),
    "cmyk tiff": (lambda p: saved(p, "TIFF", "CMYK"), "CMYK"),
    "gif": (lambda p: saved(p, "GIF", "P"), "not a JPEG"),
    "empty": (lambda p: b"", "is empty"),
    "cut off": (lambda p: saved(p, "JPEG")[:-200], "truncated"),
    "81 megapixels": (lambda p: png_16(p, (9000, 9000)), "80 megapixels"),
    "400 megapixels": (lambda p: png_16(p, (20000, 20000)), "80 megapixels"),
    "a thread": (lambda p: png_16(p, (1, 50_000_000)), "20,000 pixels a side"),
}
