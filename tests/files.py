"""Empty files, for tests of what is found where."""

import unicodedata
from pathlib import Path


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def relative(paths, root):
    return [unicodedata.normalize("NFC", Path(path).relative_to(root).as_posix()) for path in paths]
