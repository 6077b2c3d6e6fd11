"""One picture, written in the ways that cameras, phones and editors write it."""

import io
import struct
import zlib

import cv2
import numpy as np
import tifffile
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


def tiff(*pages, previews=(), **options):
    """`previews` are the numbers of the pages that are marked as such."""
    file, of_file = io.BytesIO(), {"imagej", "ome", "byteorder", "bigtiff"}
    with tifffile.TiffWriter(file, **{k: options.pop(k) for k in of_file & {*options}}) as writer:
        for number, page in enumerate(pages):
            writer.write(page, subfiletype=int(number in previews), **{"metadata": None} | options)
    return file.getvalue()


def planes(pixels):
    return np.moveaxis(pixels, -1, -3)


def imagej(values, axes, resolution=None, **said):
    return tiff(values, imagej=True, resolution=resolution, metadata={"axes": axes, **said})


def ome(values, axes="YXS", **said):
    colour = "rgb" if "S" in axes else "minisblack"
    return tiff(values, ome=True, photometric=colour, metadata={"axes": axes, **said})


def stack(pixels):
    """Its second plane is in focus."""
    blurred = (cv2.GaussianBlur(pixels, (0, 0), px) if px else pixels for px in (2, 0, 1.5, 4))
    return np.array(list(blurred))


def lut(colour):
    return np.outer(np.eye(3)[colour], np.arange(256)).astype(np.uint8)


def packed_12(values):
    """By hand, since older releases of imagecodecs only read it."""
    bits = np.unpackbits(values.astype(">u2").view("u1").reshape(len(values), -1, 2), axis=2)
    rows = np.packbits(bits[..., 4:].reshape(len(values), -1), axis=1)
    file = io.BytesIO(tiff(values, rowsperstrip=len(values)))
    with tifffile.TiffFile(file) as written:
        page = written.pages[0]
        page.tags["BitsPerSample"].overwrite((12, 12, 12))
        page.tags["StripByteCounts"].overwrite(rows.size)
        return file.getvalue()[: page.dataoffsets[0]] + rows.tobytes()


def half_zeroed(content):
    return content[: len(content) // 2].ljust(len(content), b"\0")


def times(pixels, factor):
    return pixels.astype(np.uint16) * factor


def with_scale_bar(pixels):
    marked = np.repeat(pixels[..., 1:2], 3, axis=2)
    marked[8:12, 8:24] = (255, 0, 0)
    return marked


PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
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
    "tiff 16": lambda p: tiff(times(p, 257)),
    "tiff 16 big-endian": lambda p: tiff(times(p, 256), byteorder=">"),
    "tiff 16 deflate": lambda p: tiff(
        times(p, 256), byteorder=">", compression="zlib", predictor=2
    ),
    "tiff 16 planes": lambda p: tiff(planes(times(p, 256)), **PLANAR),
    "tiff 16 deflate planes": lambda p: tiff(planes(times(p, 256)), compression="zlib", **PLANAR),
    "tiff 10 in 16": lambda p: tiff(times(p, 4)),
    "tiff 13 in 16": lambda p: tiff(times(p, 32)),
    "tiff from a stack": lambda p: tiff(p, description="ImageJ=1.54\nimages=3\nslices=3\n"),
    "ome called overview": lambda p: ome(p, Name="S12 overview"),
    "tiff 14 in 16": lambda p: tiff(times(p, 64), compression="zlib"),
    "tiff 12 packed": lambda p: packed_12(times(p, 16)),
    "tiff float to 1": lambda p: tiff(p / np.float32(255), photometric="rgb"),
    "tiff float to 4095": lambda p: tiff(p * (4095 / 255), photometric="rgb"),
    "tiff tiled": lambda p: tiff(p, tile=(32, 48), compression="lzw", bigtiff=True),
    "tiff three grey pages": lambda p: tiff(*planes(p)),
    "tiff focal pages": lambda p: tiff(*stack(p)),
    "tiff preview last": lambda p: tiff(times(p, 257), times(p[::4, ::4], 257), previews=[1]),
    "tiff preview first": lambda p: tiff(times(p[::4, ::4], 257), times(p, 257), previews=[0]),
    "imagej composite": lambda p: imagej(planes(times(p, 16)), "CYX", mode="composite"),
    "imagej blue first": lambda p: imagej(planes(p)[::-1], "CYX", LUTs=[*map(lut, (2, 1, 0))]),
    "imagej named slices": lambda p: imagej(planes(p), "ZYX", Labels=["Red", "Green", "Blue"]),
    "imagej focal stack": lambda p: imagej(planes(stack(p)), "ZCYX"),
    "ome 12 bits": lambda p: ome(times(p, 16), SignificantBits=12),
    "ome 12 bits at the top": lambda p: ome(times(p, 256), SignificantBits=12),
    "ome blue first": lambda p: ome(planes(p)[::-1], "CYX", Channel={"Name": ["B", "G", "R"]}),
    "ome focal stack": lambda p: ome(planes(stack(p)).swapaxes(0, 1), "CZYX"),
    "webp": lambda p: saved(p, "WEBP"),
    "webp alpha": lambda p: saved(p, "WEBP", "RGBA"),
}
LOSSY = {
    "jpeg": lambda p: saved(p, "JPEG", quality=95),
    "jpeg progressive": lambda p: saved(p, "JPEG", quality=95, progressive=True),
    "webp lossy": lambda p: saved(p, "WEBP", quality=95, lossless=False),
    "png palette": lambda p: saved(p, "PNG", "P", transparency=0),
    "bmp palette": lambda p: saved(p, "BMP", "P"),
    "tiff ycbcr": lambda p: saved(p, "TIFF", "YCbCr", compression="tiff_lzw"),
    "tiff jpeg": lambda p: tiff(p, compression="jpeg", compressionargs={"level": 95}),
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
    "grey tiff 16": (lambda p: tiff(times(p[..., 1], 257), byteorder=">"), "greyscale"),
    "grey tiff float": (lambda p: saved(p, "TIFF", "F"), "greyscale"),
    "png 12 in 16": (lambda p: png_16(times(p, 16)), "16-bit file"),
    "tiff of two fields": (lambda p: tiff(p, np.roll(p, 30, 1)), "several pictures"),
    "ome of two fields": (
        lambda p: ome(np.array([p, np.roll(p, 30, 1)]), "ZYXS"),
        "several pictures",
    ),
    "tiff of two sizes": (lambda p: tiff(p, p[:40]), "several pictures"),
    "grey focal stack": (lambda p: imagej(stack(p)[:3, ..., 1], "ZYX"), "greyscale"),
    "two channels": (lambda p: imagej(planes(p)[:2], "CYX"), "2 channels"),
    "oblong pixels": (lambda p: ome(p, PhysicalSizeX=0.2, PhysicalSizeY=0.3), "0.2 × 0.3"),
    "raw preview": (lambda p: tiff(times(p, 257), previews=[0]), "only a preview"),
    "cmyk jpeg": (lambda p: saved(p, "JPEG", "CMYK"), "CMYK"),
    "cmyk tiff": (lambda p: saved(p, "TIFF", "CMYK"), "CMYK"),
    "gif": (lambda p: saved(p, "GIF", "P"), "not a JPEG"),
    "empty": (lambda p: b"", "is empty"),
    "cut off": (lambda p: saved(p, "JPEG")[:-200], "truncated"),
    "bmp half zeroed": (lambda p: half_zeroed(saved(p, "BMP")), "pure black"),
    "tiff half zeroed": (lambda p: half_zeroed(tiff(p)), "pure black"),
    "a field of half the size": (
        lambda p: tiff(p, np.roll(p, 30, 1)[::2, ::2]),
        "several pictures",
    ),
    "a drifting film": (
        lambda p: imagej(
            planes(np.array([np.roll(p, n * len(p) // 99, 1) for n in range(30)])), "TCYX"
        ),
        "several pictures",
    ),
}
TOO_LARGE = {
    "81 megapixels": (lambda p: png_16(p, (9000, 9000)), "80 megapixels"),
    "400 megapixels": (lambda p: png_16(p, (20000, 20000)), "80 megapixels"),
    "a thread": (lambda p: png_16(p, (1, 50_000_000)), "(20,000 pixels a side|2,000,000|damaged)"),
}
