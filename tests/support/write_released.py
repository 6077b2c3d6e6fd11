"""Write the store, backup, parcels and bundle that every later release must open.

    python -m tests.support.write_released VERSION

Run it once, at the commit that is released. All is synthetic: the models judge a nucleus by how
dark it is.
"""

import hashlib
import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf
from click.testing import CliRunner
from PIL import Image

from convert.networks.tflite import exporter
from convert.quantizing.fmmn import export_fmmn
from convert.quantizing.self_tests import record_self_test, synthetic_picture
from edge.bundle.files import save_bundle, seal
from edge.bundle.manifest import FinderSpec, FmmnSpec, Manifest, MemberSpec
from edge.bundle.selftest import PICTURE
from edge.capture.setup import Setup
from edge.cli.main import main
from edge.imaging.calibration import calibrate
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.familiarity import Range
from edge.rules.fmmn import Fmmn
from edge.rules.outcome import Sign, SlideRule
from edge.rules.signoff import Adequacy, Result, Statement
from edge.rules.triage import Triage
from edge.screening.screener import Screener
from edge.screening.site import Site
from edge.station.review import Review
from edge.store import people
from edge.store.location import FILE_NAME
from tests.support.stores import RELEASED, add_file, open_store, scan_of, sql

CLASSES = ("HSIL", "LSIL", "NILM")
REVIEWER, PASSWORD, PIN = "Zoë 李", "correct horse", "314159"
WIDTH, HEIGHT = 480, 384


def darkness(pixels, side):
    return tf.nn.avg_pool2d(1 - pixels[..., 1:2] / 255, side, side, "VALID")


def finder(pixels):
    wide = tf.nn.avg_pool2d(darkness(pixels, 4), 5, 1, "SAME")
    return {"logits": tf.concat([40 * wide - 22, 40 * wide - 26], axis=-1)}


def member(sharpness):
    def graph(pixels):
        features = tf.reshape(darkness(pixels, 8), (1, 4))
        excess = sharpness * (tf.reduce_mean(features, axis=1, keepdims=True) - 0.55)
        return {"logits": tf.concat([2 * excess - 1, excess, -excess], 1), "features": features}

    return graph


def tflite(graph, side):
    with exporter("a fixture", graph, (side, side, 3)) as export:
        return export("float32")


def hyperboxes(count):
    """One a class, from the darkest nuclei to the palest."""
    edges = np.float32([[0.7, 1], [0.55, 0.7], [0, 0.55], [0, 0.1]])[:count]
    corners = np.repeat(edges.T[..., None], 4, axis=2)
    return Fmmn(np.zeros(4, np.float32), np.ones(4, np.float32), *corners, np.arange(count), count)


def tiny_bundle():
    members = [MemberSpec(f"m{n}", f"member-{n}.tflite", "float32", "0..255") for n in (1, 2, 3)]
    files = {spec.file: tflite(member(10 + 4 * n), 16) for n, spec in enumerate(members)}
    files |= {"finder.tflite": tflite(finder, 256), "fmmn.tflite": export_fmmn(hyperboxes(3))}
    picture = synthetic_picture()
    manifest = Manifest(
        classes=CLASSES,
        abnormal=CLASSES[:2],
        crop_um=20.0,
        flag_threshold=0.3,
        members=tuple(members),
        fmmn=FmmnSpec("fmmn.tflite", "m1", 0.5, 3),
        finder=FinderSpec("finder.tflite", "float32", 0.5, 0.5, 0.5),
        slide_rule=SlideRule((Sign("abnormal", CLASSES[:2], 0.5, 0.02, 0.5, 0.03),), 0.6),
        checksums={},
        self_tests={name: record_self_test(content, picture) for name, content in files.items()},
        provenance={"purpose": "A test fixture. Nothing was trained."},
        measured={},
        debris_above=0.5,
        triage=Triage(1.0, 0.0, 0.01, "NILM"),
        familiar={"depth": Range(0.1, 2.2)},
    )
    return seal(manifest, files | {PICTURE: picture})


def write_frames(folder):
    """b overlaps a, and c overlaps b, so that a resumed scan needs what was stored of them."""
    folder.mkdir()
    smear = Image.fromarray(draw_smear(WIDTH * 2, HEIGHT, seed=3, abnormal_share=0.5).pixels)
    for at, name in enumerate("abc"):
        left = at * WIDTH // 2
        smear.crop((left, 0, left + WIDTH, HEIGHT)).save(folder / f"{name}.jpg", quality=90)
    deep = Image.fromarray(np.uint8(255 * (np.asarray(smear) / 255) ** 1.7))
    for name, left in (("deep-a", 0), ("deep-b", WIDTH // 2)):
        deep.crop((left, 0, left + WIDTH, HEIGHT)).save(folder.parent / f"{name}.jpg", quality=90)


def sign(db, slide_id, result, **more):
    version = Review(db).version(slide_id)
    statement = Statement(Adequacy.SATISFACTORY, result, **more)
    Review(db).sign(slide_id, statement, REVIEWER, PIN, version)


def fill(db, screener):
    people.HASH_METHOD = "scrypt:256:8:1"
    db.people.add(REVIEWER, PASSWORD, PIN)
    empty = np.full((HEIGHT, WIDTH, 3), 235, np.uint8)
    db.calibrations.save(calibration := calibrate("40x", [empty], UM_PER_PX))
    setup = Setup(UM_PER_PX)
    with scan_of(db, screener, "amended", replace(setup, calibration=calibration)) as scan:
        add_file(scan, screener, "frames/a.jpg")
        add_file(scan, screener, "frames/a.jpg", "again.jpg")
        scan.add("blank", empty, screener)
        scan.finish()
    db.reviews.mark(db.frames.ranking(1)[0], "LSIL", REVIEWER)
    sign(db, 1, Result.LSIL, note="Koilocytes")
    sign(db, 1, Result.HSIL, amendment_reason="Read again")
    with scan_of(db, screener, "Zoë/2", setup) as scan:
        add_file(scan, screener, "frames/c.jpg")
        scan.add_unreadable("cut.jpg", "It is cut off.")
        scan.finish()
    db.reviews.mark(db.frames.ranking(2)[0], "HSIL", None)
    with scan_of(db, screener, "unfinished", setup) as scan:
        add_file(scan, screener, "frames/a.jpg")
        add_file(scan, screener, "frames/b.jpg")
    with scan_of(db, screener, "deep", setup) as scan:
        add_file(scan, screener, "deep-a.jpg")
        inked = np.full_like(empty, 20)
        inked[:, :40] = 235
        scan.add("inked", inked, screener)
    site = Site(np.zeros(4, np.float32), 0.0, 1.0, lines={"abnormal": 1.0})
    db.learned.adopt(screener.bundle.identity, site, {"normal_slides": 1, "abnormal_slides": 1})


def output_of(*arguments):
    result = CliRunner().invoke(main, arguments, env={"EDGE_SCREEN_DATA": "store"})
    assert result.exit_code == 0, result.output
    return result.stdout


def write_expected(db):
    """What this release makes of the store. A later one may add to it, and change none of it."""
    slides = [slide.barcode for slide in Review(db).slides()]
    shown = "".join(output_of("show", slide, "--json") for slide in slides)
    Path("shown.jsonl").write_text(shown, encoding="utf-8")
    output_of("export", "--format=csv", "--out=exported.csv")
    for kind in ("slides", "signatures"):
        output_of("export", f"--format={kind}", f"--out={kind}.parcel")
    output_of("backup", "backup")
    pictures = {
        table: [hashlib.sha256(row[0]).hexdigest() for row in sql(db, f"SELECT jpeg FROM {table}")]
        for table in ("fields", "crops")
    }
    Path("pictures.json").write_text(json.dumps(pictures, indent=1) + "\n")


if __name__ == "__main__":
    bundle = tiny_bundle()
    (folder := RELEASED.resolve() / sys.argv[1]).mkdir()
    os.chdir(folder)
    save_bundle(bundle, Path("bundle"))
    write_frames(Path("frames"))
    with open_store(folder / "store") as store:
        fill(store, Screener(bundle))
        write_expected(store)
    shutil.rmtree("store/locks")
    print(f"Wrote {folder}, with a store of {Path('store', FILE_NAME).stat().st_size} bytes.")
