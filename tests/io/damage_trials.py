"""Cut and corrupt files at random, and read each under a cap on memory and processor time.

Run as ``damage_trials.py TRIALS IMAGE SOURCE...``. Each source, a file or a folder, is damaged in
place, and is read as an image and as a mask of IMAGE. It prints a line as each trial begins, and
ends it with the outcome, so a trial that is killed is the last line.
"""

import gzip
import resource
import signal
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np

from entrotex.errors import EntrotexWarning, ImageError
from entrotex.images.slide import Slide
from entrotex.io import is_image_file, list_regions, open_image, open_mask, read_spacing

MOST_BYTES, MOST_SECONDS = 4 * 2**30, 20
EXTREMES = (b"\0", b"\xff", b"\x7f", b"\x80", b"-", b"9", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"9e99")
#: What precedes the sizes in DICOM's header and pixels, JPEG and JPEG 2000.
LANDMARKS = (
    b"\x28\0\x02\0",
    b"\xe0\x7f\x10\0",
    b"\xff\xc0",
    b"\xff\xc3",
    b"\xff\xf7",
    b"\xffO\xffQ",
)


def damaged(whole, rng):
    if whole.startswith(b"\x1f\x8b") and rng.integers(2):  # or the checksum would catch it all
        return gzip.compress(damaged(gzip.decompress(whole), rng), 0)
    if rng.integers(5) == 0:
        return whole[: rng.integers(len(whole))]
    spans = [(0, len(whole)), (0, 400), (0, 3000), (max(0, len(whole) - 1000), len(whole))]
    spans += [(at, at + 100) for at in map(whole.find, LANDMARKS) if at >= 0]
    start, stop = spans[rng.integers(len(spans))]
    data = bytearray(whole)
    for at in rng.integers(start, min(stop, len(whole)), rng.integers(1, 5)):
        new = EXTREMES[rng.integers(len(EXTREMES))] if rng.integers(2) else rng.bytes(1)
        is_longer = whole[at : at + 1].isdigit() and rng.integers(3) == 0
        data[at : at + len(new)] = b"9999" + new if is_longer else new
    return bytes(data)


def as_image(source):
    is_image_file(source)
    read_spacing(source)
    image = open_image(source, channel=0, time=0)
    if isinstance(image, Slide):
        shape = np.minimum(image.shape, 300)
        image.read((0, 0), shape)
        image.read(image.shape - shape, shape)
        if np.prod(image.shape) < 10**6:
            image.overview()


def outcome(source, image):
    """Say "opened" or "refused", or else what is wrong with an error."""
    result = "refused"
    for read in (as_image, list_regions, lambda mask: open_mask(mask, image, "any")):
        try:
            read(source)
            result = "opened"
        except ImageError as error:
            text = str(error)
            if not text.startswith(str(source)) or "Zebedee" in text or "enough memory" in text:
                return repr(text)
        except Exception as error:
            return repr(error)
    return result


def main(trials, image, *sources):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("ignore", EntrotexWarning)
    image = open_image(image)
    for source in map(Path, sources):
        path = min(source.iterdir()) if source.is_dir() else source
        whole = path.read_bytes()
        for trial in range(int(trials)):
            rng = np.random.default_rng([zlib.crc32(source.name.encode()), trial])
            path.write_bytes(damaged(whole, rng))
            print(source.name, trial, end=" ", flush=True)
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)  # its signal ends the process
            print(outcome(source, image), flush=True)
        path.write_bytes(whole)


if __name__ == "__main__":
    main(*sys.argv[1:])
