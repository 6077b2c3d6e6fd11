"""Recording what each model answers to a synthetic picture, for the rig to check against."""

import io

import numpy as np
from PIL import Image

from edge.bundle.interpreter import TfliteModel
from edge.bundle.manifest import SelfTest
from edge.bundle.selftest import response
from edge.imaging.crops import crop_nucleus
from edge.imaging.synthetic import UM_PER_PX, draw_smear

# The two interpreters' int8 logits differ by about 0.1, and by more where they span more.
LOGIT_TOLERANCE = 0.3
LOGIT_TOLERANCE_SHARE = 0.05
MEMBERSHIP_TOLERANCE = 1e-4


def synthetic_picture() -> bytes:
    smear = draw_smear(400, 400, seed=1, abnormal_share=1)
    cell = smear.cells[0]
    png = io.BytesIO()
    Image.fromarray(crop_nucleus(smear.pixels, cell.x, cell.y, 32, UM_PER_PX)).save(png, "PNG")
    return png.getvalue()


def record_self_test(content: bytes, picture: bytes) -> SelfTest:
    model = TfliteModel(content)
    output = "memberships" if len(model.input_shape) == 1 else "logits"
    values = response(model, output, picture).astype(float)
    tolerance = round(LOGIT_TOLERANCE + LOGIT_TOLERANCE_SHARE * float(np.ptp(values)), 3)
    return SelfTest(
        output,
        tuple(values.round(6).tolist()),
        MEMBERSHIP_TOLERANCE if output == "memberships" else tolerance,
    )
