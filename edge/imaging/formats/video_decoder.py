"""A program that decodes one video to standard output, for `videos.py`.

It writes a line of JSON, and then for each frame a line with its time and its RGB bytes.
"""

import json
import os
import sys

import cv2

THREADS = 2


def main(path: str) -> None:
    threads = [cv2.CAP_PROP_N_THREADS, THREADS] if hasattr(cv2, "CAP_PROP_N_THREADS") else []
    video, out = cv2.VideoCapture(path, cv2.CAP_FFMPEG, threads), sys.stdout.buffer
    if not video.isOpened():
        sys.exit(1)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    said = os.fstat(sys.stderr.fileno()).st_size
    is_read, frame = video.read()
    if not is_read:
        sys.exit(1)
    shape, count = frame.shape, int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    pixel = [video.get(side) for side in (cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN)]
    out.write(f"{json.dumps([shape[1], shape[0], count, said, pixel])}\n".encode())
    while is_read:
        if frame.shape != shape:
            sys.exit(1)
        out.write(f"{video.get(cv2.CAP_PROP_POS_MSEC) / 1000}\n".encode())
        out.write(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB).data)
        out.flush()
        is_read, frame = video.read()


if __name__ == "__main__":
    main(sys.argv[1])
