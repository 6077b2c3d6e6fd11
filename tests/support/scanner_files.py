"""A picture in the scanners' formats that take more than tifffile to write.

Each is the least that OpenSlide's description of the format asks for.
"""

import struct
from itertools import product

import numpy as np
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, VLWholeSlideMicroscopyImageStorage, generate_uid

from benchmarks.arriving.writing import label_picture
from tests.support.image_variants import saved

SIDE = 256


def tiles_of(pixels):
    padded = np.pad(pixels, [(0, -side % SIDE) for side in pixels.shape[:2]] + [(0, 0)], "edge")
    places = product(range(0, padded.shape[0], SIDE), range(0, padded.shape[1], SIDE))
    return [padded[y : y + SIDE, x : x + SIDE] for y, x in places]


def write_ndpi(path, pixels, um_per_px):
    file = bytearray(b"II*\0" + bytes(8))
    link = 4

    def put(content):
        file.extend(content + bytes(len(content) % 2))
        return len(file) - len(content) - len(content) % 2

    for picture, lens in ((pixels, 40.0), (label_picture(), -1.0)):
        jpeg = saved(picture, "JPEG", quality=92, subsampling=0, restart_marker_blocks=4)
        per_cm = put(struct.pack("<2I", round(1e4 / um_per_px), 1))
        entries = [
            (256, 4, 1, picture.shape[1]),
            (257, 4, 1, picture.shape[0]),
            (259, 3, 1, 7),
            (262, 3, 1, 6),
            (273, 4, 1, put(jpeg)),
            (277, 3, 1, 3),
            (278, 4, 1, picture.shape[0]),
            (279, 4, 1, len(jpeg)),
            (282, 5, 1, per_cm),
            (283, 5, 1, per_cm),
            (296, 3, 1, 3),
            (65420, 4, 1, 1),
            (65421, 11, 1, struct.unpack("<I", struct.pack("<f", lens))[0]),
            (65424, 9, 1, 0),
        ]
        table = b"".join(struct.pack("<2H2I", *entry) for entry in entries)
        start = put(struct.pack("<H", len(entries)) + table + bytes(8 + 4 * len(entries)))
        struct.pack_into("<Q", file, link, start)
        link = start + 2 + len(table)
    path.write_bytes(file)
    return path


def write_mrxs(path, pixels, um_per_px):
    """Its own file is a JPEG that shows the label."""
    path.write_bytes(saved(label_picture(), "JPEG"))
    (folder := path.with_suffix("")).mkdir()
    jpegs, slide_id = [saved(tile, "JPEG", quality=92) for tile in tiles_of(pixels)], "a" * 32
    (folder / "Data0000.dat").write_bytes(b"".join(jpegs))
    starts = np.cumsum([0, *map(len, jpegs)]).tolist()
    records = [n for at, jpeg in enumerate(jpegs) for n in (at, starts[at], len(jpeg), 0)]
    root = len(head := f"01.02{slide_id}".encode())
    numbers = [root + 8, root + 8, root + 12, 0, root + 20, len(jpegs), 0, *records]
    (folder / "Index.dat").write_bytes(head + struct.pack(f"<{len(numbers)}i", *numbers))
    down, across = (-(-side // SIDE) for side in pixels.shape[:2])
    said = f"""[GENERAL] SLIDE_ID={slide_id} IMAGENUMBER_X={across} IMAGENUMBER_Y={down}
        CameraImageDivisionsPerSide=1 OBJECTIVE_MAGNIFICATION=40
        [HIERARCHICAL] HIER_COUNT=1 NONHIER_COUNT=1 INDEXFILE=Index.dat
        HIER_0_NAME=Slide~zoom~level HIER_0_COUNT=1 HIER_0_VAL_0_SECTION=LEVEL
        NONHIER_0_NAME=Other NONHIER_0_COUNT=1 NONHIER_0_VAL_0=Other
        [DATAFILE] FILE_COUNT=1 FILE_0=Data0000.dat
        [LEVEL] IMAGE_CONCAT_FACTOR=0 OVERLAP_X=0 OVERLAP_Y=0 IMAGE_FILL_COLOR_BGR=16777215
        MICROMETER_PER_PIXEL_X={um_per_px} MICROMETER_PER_PIXEL_Y={um_per_px}
        DIGITIZER_WIDTH={SIDE} DIGITIZER_HEIGHT={SIDE} IMAGE_FORMAT=JPEG"""
    (folder / "Slidedat.ini").write_text("\n".join(said.split()).replace("~", " "))
    return path


def write_dicom(folder, pixels, um_per_px):
    """A file for the label, one for a reduced copy, and one for the slide, named in that order."""
    folder.mkdir()
    series = generate_uid(entropy_srcs=[str(folder)])
    for name, picture, by, kind in (
        ("a", label_picture()[:SIDE, :SIDE], 50, ["ORIGINAL", "PRIMARY", "LABEL", "NONE"]),
        ("b", pixels[::4, ::4], 4, ["DERIVED", "PRIMARY", "VOLUME", "RESAMPLED"]),
        ("c", pixels, 1, ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]),
    ):
        tiles, measures, shared, file = tiles_of(picture), Dataset(), Dataset(), Dataset()
        measures.PixelSpacing = [f"{by * um_per_px / 1000:.8f}"] * 2
        shared.PixelMeasuresSequence = [measures]
        file.update(
            {
                "SOPClassUID": VLWholeSlideMicroscopyImageStorage,
                "SOPInstanceUID": generate_uid(entropy_srcs=[series, name]),
                "SeriesInstanceUID": series,
                "ImageType": kind,
                "DimensionOrganizationType": "TILED_FULL",
                "SharedFunctionalGroupsSequence": [shared],
                "TotalPixelMatrixRows": picture.shape[0],
                "TotalPixelMatrixColumns": picture.shape[1],
                "TotalPixelMatrixFocalPlanes": 1,
            }
        )
        file.set_pixel_data(np.array(tiles), "RGB", 8, generate_instance_uid=False)
        file.NumberOfFrames, file.file_meta.TransferSyntaxUID = len(tiles), ExplicitVRLittleEndian
        file.save_as(folder / f"{name}.dcm", enforce_file_format=True)
    return folder
