"""Call the libraries that read and write scans and slides, some of which are optional."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from entrotex._warnings import filtered
from entrotex.errors import EntrotexError, ImageError

#: The extra that installs each optional module.
_EXTRAS = {
    "isal": "scans",
    "nibabel": "scans",
    "nrrd": "scans",
    "pydicom": "scans",
    "openslide": "slides",
}
# tifffile's warnings name its caller.
_NOISY_MODULES = "|".join([*_EXTRAS, "tifffile", "entrotex.io.s(tacks|lides)"])


@contextmanager
def quiet_libraries(task: str) -> Iterator[None]:
    """Silence the libraries, and say how to install one that the block cannot import."""

    def silent(record: logging.LogRecord) -> bool:
        return False

    logging.getLogger("tifffile").addFilter(silent)
    try:
        with filtered("ignore", module=_NOISY_MODULES), np.errstate(all="ignore"):
            yield
    except ImportError as error:
        extra = _EXTRAS.get(str(error.name).split(".")[0])
        if extra is None:
            raise
        raise EntrotexError(f'{task} needs the {extra} extra: pip install ".[{extra}]"') from None
    finally:
        logging.getLogger("tifffile").removeFilter(silent)


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Silence the libraries, and turn what they raise on a file of this kind into our errors."""
    try:
        with quiet_libraries(kind):
            yield
    except (EntrotexError, Warning):
        raise
    except MemoryError:
        raise ImageError("there is not enough memory to read it") from None
    except (FileNotFoundError, PermissionError) as error:
        raise ImageError(f"{error.filename} cannot be read ({error.strerror})") from None
    except Exception:
        # A library's own message may quote the header, and with it a patient's name.
        raise ImageError(f"the {kind} file is damaged or truncated") from None
