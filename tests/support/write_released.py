"""Write the store and bundle that every later release must open: python -m tests.write_fixtures

It replaces tests/fixtures/schema-N for the present schema only. Run it before a schema is
released, and never after. All is synthetic: the models judge a nucleus by how dark it is.
"""

import hashlib
import json
import os
import shutil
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
from edge.scanning.scan import Scan
from edge.screening.screener import Screener
from edge.screening.site import NEVER, Kind, Site
from edge.station import signing
from edge.store import gallery, learned, people, reviews
from edge.store.calibrations import save_calibration
from edge.store.database import FILE_NAME, open_store
from edge.store.schema import SCHEMA_VERSION

FOLDER = Path(__file__).parent / "fixtures" / f"schema-{SCHEMA_VERSION}"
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
        familiar={"depth": Range(0.1, 5.0)},
    )
    return seal(manifest, files | {PICTURE: picture})


def write_frames(folder):
    """b overlaps a, and c overlaps b, so that a resumed scan needs what was stored of them."""
    folder.mkdir()
    smear = Image.fromarray(draw_smear(WIDTH * 2, HEIGHT, seed=3, abnormal_share=0.5).pixels)
    for at, name in enumerate("abc"):
        left = at * WIDTH // 2
        smear.crop((left, 0, left + WIDTH, HEIGHT)).save(folder / f"{name}.jpg", quality=90)


def sign(db, slide_id, result, **more):
    version = signing.version_of(db, gallery.stored_slide(db, slide_id))
    statement = Statement(Adequacy.SATISFACTORY, result, **more)
    signing.sign(db, FOLDER / "store", slide_id, statement, REVIEWER, PIN, version)


def fill(db, screener):
    people.HASH_METHOD = "scrypt:256:8:1"
    people.add_person(db, REVIEWER, PASSWORD, PIN)
    empty = np.full((HEIGHT, WIDTH, 3), 235, np.uint8)
    save_calibration(db, calibration := calibrate("40x", [empty], UM_PER_PX))
    setup = Setup(UM_PER_PX)
    with Scan(db, screener, "amended", replace(setup, calibration=calibration)) as scan:
        scan.add_file("frames/a.jpg")
        scan.add_file("frames/a.jpg", "again.jpg")
        scan.add("blank", empty)
        scan.finish()
    reviews.mark_cell(db, gallery.ranking(db, 1)[0], "LSIL", REVIEWER)
    sign(db, 1, Result.LSIL, note="Koilocytes")
    sign(db, 1, Result.HSIL, amendment_reason="Read again")
    with Scan(db, screener, "Zoë/2", setup) as scan:
        scan.add_file("frames/c.jpg")
        scan.add_unreadable("cut.jpg", "It is cut off.")
        scan.finish()
    reviews.mark_cell(db, gallery.ranking(db, 2)[0], "HSIL", None)
    with Scan(db, screener, "unfinished", setup) as scan:
        scan.add_file("frames/a.jpg")
        scan.add_file("frames/b.jpg")
    site = Site(np.eye(4, dtype=np.float32), hyperboxes(len(Kind)), NEVER, NEVER, False)
    learned.adopt(db, screener.bundle.identity, site, {"normal_slides": 1, "abnormal_slides": 1})


def output_of(*arguments):
    result = CliRunner().invoke(main, arguments, env={"EDGE_SCREEN_DATA": "store"})
    assert result.exit_code == 0, result.output
    return result.stdout


def write_expected(db):
    """What this release makes of the store. A later one may add to it, and change none of it."""
    slides = [row[0] for row in db.execute("SELECT slide FROM slides ORDER BY id")]
    shown = "".join(output_of("show", slide, "--json") for slide in slides)
    Path("shown.jsonl").write_text(shown, encoding="utf-8")
    output_of("export", "--format=csv", "--out=exported.csv")
    pictures = {
        table: [
            hashlib.sha256(row[0]).hexdigest() for row in db.execute(f"SELECT jpeg FROM {table}")
        ]
        for table in ("fields", "crops")
    }
    Path("pictures.json").write_text(json.dumps(pictures, indent=1) + "\n")


if __name__ == "__main__":
    bundle = tiny_bundle()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    os.chdir(FOLDER)
    save_bundle(bundle, Path("bundle"))
    write_frames(Path("frames"))
    with open_store(FOLDER / "store") as store:
        fill(store, Screener(bundle))
        write_expected(store)
    shutil.rmtree("store/locks")
    print(f"Wrote {FOLDER}, with a store of {Path('store', FILE_NAME).stat().st_size} bytes.")
