"""What a technician is told during a scan. Each says what to do next."""

from edge.base.i18n import N_

# The state of a sweep.
STARTING = N_("Starting the camera.")
MOVING = N_("Sweep on steadily, row by row. There is no need to stop.")
BARE_GLASS = N_("Bare glass: move onto the smear.")
SLOW_DOWN = N_("Slow down.")
REFOCUS = N_("Refocus: turn the fine focus.")
SLOW_OR_REFOCUS = N_("Blurred: slow down, or turn the fine focus.")
DISK_BEHIND = N_("Wait: the disk has no room for more fields until these are screened.")
SCREENING = N_("Captured: move on.")
CAPTURED = N_("Screened: move on to the next field.")
PAUSED = N_("Paused: nothing is being captured.")
WHICH_SLIDE = N_(
    "Is this the same slide? Scan its barcode, or stop on a field that has been screened."
)
OTHER_SLIDE = N_("Paused: that is another slide's barcode. Put this slide on, and scan its own.")
CAMERA_LOST = N_("The camera is not answering and is being restarted: check its cable.")
SOURCE_ENDED = N_("There are no more fields: finish the scan.")
CATCHING_UP = N_("The slide can be taken off. Its last fields are being screened.")

# The steps of a motorised scan.
MEASURING_STAGE = N_("Measuring the stage against the camera.")
RECOGNISING = N_("Looking for fields that have been screened, to be sure of the slide.")
SURVEYING = N_("Finding the smear.")
IN_ROWS = N_("Scanning the smear, row by row.")
RETAKING = N_("Taking gaps again.")
AWAITING_RANKS = N_("Leave the slide on: its last fields are being screened.")
FOCAL_PLANES = N_("Taking the most suspicious cells at several depths.")
MOTOR_GUIDANCE = N_("The stage moves by itself: keep your hands clear of it.")
OUT_OF_REACH = N_("The smear goes on past the stage's limits: that part is not scanned.")

# Where the slide stands. None of these tells the technician to stop.
TOO_FEW_CELLS = N_("Too few cells so far: sweep on, row by row, across the whole smear.")
MOSTLY_OBSCURED = N_("Most fields so far are obscured: look for clearer parts of the smear.")
SWEEP_ON = N_(
    "There are enough cells, but a lesion can lie anywhere: sweep on across the whole smear."
)
