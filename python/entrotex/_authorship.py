"""Tell from a file's content whether entrotex wrote it, and so may replace it."""

import re
import zlib
from pathlib import Path

MARK = "Written by entrotex"
"""What a picture holds as its software."""

_HEAD_BYTES = 2**20
_FLOAT = r"-?\d+(\.\d+|(\.\d+)?e[+-]\d+)"
_PLACE = "(mask|region|pixels|slice|row|col)"
# How each kind of output begins. A spreadsheet or an editor that saves one changes this.
_BEGINNINGS = {
    "picture": rf"(\x89PNG|II[*+]|MM\0[*+]).*{MARK}",
    "scan": rf"(.{{38}}\0.{{109}}|NRRD.{{,999}}content: ){MARK}",
    "map": r'II[*+].*[{ ]"columns": \[.*\], "window": \d+, "step": \d+',
    "model": r'PK\x03\x04.{26}model\.json.{,64}"format": "entrotex-model"',
    "rules": r'\{\r?\n  "format": "entrotex-rules",\r?\n  "version": \d+,\r?\n  "classes": '
    r'(?!.*"comment")',
    "metrics": r'\{\r?\n  "format_version": \d+,\r?\n  "\w+": [\[{]',
    "report": r"<!DOCTYPE html>.{,400}content=\"default-src 'none'; img-src data:; style-src ",
    "checkpoint": r"SQLite format 3\0(.*CREATE TABLE work \(key BLOB|(?!.*CREATE TABLE))",
    "outlines": rf'\{{"type": "FeatureCollection", "generator": "{MARK}"',
    "areas": r"path,class,code,windows,pixels,share,mm2,mm3,mean,map\n",
    "failures": r"path,cause\n",
    "comparison": r"column,(effect,low,high,p,q,\w[\w,]*_unadjusted|class,mean,[\w,]*,scale)\n",
    "predictions": rf"path,(label,score|value)(,{_PLACE})*(,\"?p_[^\n]*)?\n[^\n]*,{_FLOAT}[,\n]",
    "held-out rows": r"path,[^\n]*\bfold,(label,predicted,score|value,predicted),classifier\b",
    "study table": r"feature,[^\n]*,feature_spec,classifier_spec\b",
}


def sealed(text: str) -> str:
    """End Markdown with a mark that no longer fits once the text is edited."""
    return f"{text}\n<!-- {MARK}, {zlib.crc32(text.encode()):08x} -->\n"


def is_ours(path: Path) -> bool:
    """Tell whether a file is an output of entrotex, or empty. See also `is_feature_table`."""
    try:
        with path.open("rb") as file:
            start = file.read(_HEAD_BYTES)
        if start.startswith(b"\x1f\x8b"):
            start = zlib.decompressobj(31).decompress(start, _HEAD_BYTES) or start
    except (OSError, zlib.error):
        return False
    text, _, seal = start.rpartition(b"\n<!--")
    if seal and start == sealed(text.decode(errors="replace")).encode():
        return True
    head = start.decode("latin-1")
    return not head or any(re.match(kind, head, re.DOTALL) for kind in _BEGINNINGS.values())
