"""What a technician is told during a scan. Each says what to do next."""

from edge.base.i18n import N_

# The state of a sweep.
STARTING = N_("Starting the camera.")
MOVING = N_("Stop on the next field.")
SCREENING = N_("Captured. Move to the next field and wait there.")
CAPTURED = N_("Screened: move on to the next field.")
PAUSED = N_("Paused: nothing is being captured.")
WHICH_SLIDE = N_(
    "Is this the same slide? Scan its barcode, or stop on a field that has been screened."
)
OTHER_SLIDE = N_("Paused: that is another slide's barcode. Put this slide on, and scan its own.")
CAMERA_LOST = N_("The camera is not answering and is being restarted: check its cable.")
SOURCE_ENDED = N_("There are no more fields: finish the scan.")

# Where the slide stands. None of these tells the technician to stop.
TOO_FEW_CELLS = N_("Too few cells so far: sweep on, row by row, across the whole smear.")
MOSTLY_OBSCURED = N_("Most fields so far are obscured: look for clearer parts of the smear.")
SWEEP_ON = N_(
    "There are enough cells, but a lesion can lie anywhere: sweep on across the whole smear."
)
