"""Read NIfTI, NRRD and MetaImage files: each is a header, and then one block of numbers.

nibabel and pynrrd parse the headers. The numbers are streamed here, a slice at a time.
"""

import bz2
import io
import math
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.geometry import Affine, check_voxels, make_affine
from entrotex.io.scans import MILLIMETRES, StoredScan, rescaled
from entrotex.io.stored import Pixels

RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])

_CHUNK = 1 << 20
_MOST_LINES = 100_000
_MOST_PACKING = 1032  # the most that deflate can achieve
_TRUNCATED = "the file is truncated: it holds fewer voxels than its header says"
_NRRD_SIGNS = {
    "right-anterior-superior": (-1, -1, 1),
    "ras": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
    "las": (1, -1, 1),
}
_C_TYPES = {"char": "i1", "short": "i2", "int": "i4", "long": "i4", "longlong": "i8"}


@dataclass(frozen=True)
class Block:
    """Numbers in a file.

    `axes` names the axes of `sizes`, slowest first: Z, Y and X, T for time, C for channels
    and S for red, green and blue. `start` counts the file's bytes before the block, with -1
    for a block at the file's end, and `skip` counts bytes after `unpack`.
    """

    path: Path
    dtype: np.dtype[Any]
    axes: str
    sizes: tuple[int, ...]
    start: int = 0
    unpack: Callable[[BinaryIO], Any] | None = None
    skip: int = 0

    def scan(self, **header: Any) -> StoredScan:
        size = dict(zip(self.axes, self.sizes, strict=True))
        if len(size) < len(self.axes) or not {"Y", "X"} <= set(size) or min(self.sizes) < 1:
            raise ImageError(f"its axes, of sizes {self.sizes[::-1]}, are not an image's")
        if self.dtype.kind not in "iuf":
            raise ImageError("its voxels are not real numbers")
        check_voxels(self.sizes[self.axes.index("Y") :])
        shape = (size.get("Z", 1), size["Y"], size["X"])
        header |= {"channels": size.get("C", 1), "times": size.get("T", 1)}
        scan = StoredScan(shape, self.planes, is_flat="Z" not in size, **header)
        most = self.path.stat().st_size * (_MOST_PACKING if self.unpack else 1)
        if self.unpack is not bz2.open and math.prod(self.sizes) * self.dtype.itemsize > most:
            raise ImageError(_TRUNCATED)
        return scan

    def planes(self, channel: int, time: int) -> Iterator[Pixels]:
        split = self.axes.index("Y")
        picks: list[Any] = [{"C": channel, "T": time}.get(axis, slice(None)) for axis in self.axes]
        length = math.prod(self.sizes[split:]) * self.dtype.itemsize
        strides = [length * math.prod(self.sizes[k + 1 : split]) for k in range(split)]
        total = length * math.prod(self.sizes[:split])
        with self.path.open("rb") as file:
            file.seek(*((-total, io.SEEK_END) if self.start == -1 else (self.start,)))
            stream = self.unpack(file) if self.unpack else file
            at = -self.skip
            for z in range(self.sizes[self.axes.index("Z")] if "Z" in self.axes else 1):
                index = (z if isinstance(pick, slice) else pick for pick in picks)
                offset = sum(i * stride for i, stride in zip(index, strides, strict=False))
                self._pass(stream, offset - at)
                plane = np.frombuffer(_exactly(stream, length), self.dtype)
                yield plane.reshape(self.sizes[split:])[tuple(picks[split:])]
                at = offset + length
            if self.unpack:  # the checksum is at the end
                self._pass(stream, total - at)
                stream.read(1)

    def _pass(self, stream: Any, count: int) -> None:
        if not self.unpack:
            stream.seek(count, io.SEEK_CUR)
            return
        for done in range(0, count, _CHUNK):
            _exactly(stream, min(_CHUNK, count - done))


def nifti_version(start: bytes) -> int | None:
    """Tell NIfTI 1 or 2 from a file's first bytes, unpacked."""
    if start[344:348] in (b"n+1\0", b"ni1\0"):
        return 1
    return 2 if start[4:8] in (b"n+2\0", b"ni2\0") else None


def nifti_unit(header: Any) -> float:
    """Give the millimetres in a NIfTI header's unit of length. Unknown is taken for millimetres."""
    return {1: 1e3, 3: 1e-3}.get(int(header["xyzt_units"]) % 8, 1)


def read_nifti(path: Path) -> StoredScan:
    """Read the header of a NIfTI-1 or NIfTI-2 file, or of a .hdr and .img pair."""
    import nibabel

    with path.open("rb") as file:
        unpack = _gunzipped if file.peek(2)[:2] == b"\x1f\x8b" else None
        start = (unpack(file) if unpack else file).read(540)
    kind: Any = nibabel.Nifti1Header if nifti_version(start) == 1 else nibabel.Nifti2Header
    header = kind(start[: kind.sizeof_hdr], check=False)
    skip = int(header["vox_offset"])
    if header["magic"].item().startswith(b"ni"):
        path = data_file(path, re.sub(r"\.hdr(?=(\.gz)?$)", ".img", path.name))
    else:
        skip = max(skip, kind.single_vox_offset)

    sizes = [int(size) for size in header.get_data_shape()]
    named = [(a, n) for a, n in zip("XYZTC??", sizes, strict=False) if a in "XYZ" or n != 1]
    dtype = header.get_data_dtype()
    if dtype.names:
        named, dtype = [("S" if len(dtype) == 3 else "C", len(dtype)), *named], dtype[0]
    axes, lengths = zip(*named[::-1], strict=True)
    if "?" in axes:
        raise ImageError(f"it has {len(sizes)} axes; at most five can be told apart")
    block = Block(path, dtype, "".join(axes), lengths, 0, unpack, skip)

    unit = nifti_unit(header)
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1
    header["pixdim"][1:] = np.abs(header["pixdim"][1:])

    def placed(form: Affine) -> Affine:
        world = (RAS_TO_LPS @ form)[:3] * unit
        return _affine(world.T[: 3 if world[:, 2].any() else 2], world[:, 3])

    affine = to_qform = None
    if header["sform_code"] > 0:
        affine = placed(header.get_sform())
        if header["qform_code"] > 0:
            with suppress(ValueError):  # a damaged qform does no harm beside an sform
                to_qform = placed(header.get_qform()) @ np.linalg.inv(affine)
    elif header["qform_code"] > 0:
        affine = placed(header.get_qform())
    spacing = tuple(header["pixdim"][3:0:-1] * unit)
    scan = block.scan(affine=affine, spacing=spacing, to_qform=to_qform, nifti=header)
    slope, intercept = header.get_slope_inter()
    if slope is None or "S" in axes:
        return scan
    return replace(
        scan, planes=lambda *at: (rescaled(p, slope, intercept) for p in block.planes(*at))
    )


def read_nrrd(path: Path) -> StoredScan:
    """Read the header of a NRRD file, attached or detached."""
    import nrrd

    lines, start = _text_header(path, last=r"\s*$")
    header: Any = nrrd.read_header(iter(lines))
    fields = {key.replace(" ", ""): value for key, value in header.items()}
    if "datafile" in fields:
        path, start = _one_file(path, fields["datafile"]), 0
    if fields.get("lineskip"):
        with path.open("rb") as file:
            file.seek(start)
            start += sum(map(len, islice(file, fields["lineskip"])))

    sizes = [int(size) for size in fields["sizes"]]
    kinds = [kind.lower() for kind in fields.get("kinds", ["domain"] * len(sizes))]
    steps = fields.get("spacedirections")
    spatial = [
        k
        for k, kind in enumerate(kinds)
        if (kind in ("domain", "space", "???") if steps is None else np.isfinite(steps[k]).all())
    ][:3]
    axes = [
        "XYZ"[spatial.index(k)] if k in spatial else _other_axis(kind, sizes[k], k == 0)
        for k, kind in enumerate(kinds)
    ]
    names = fields.get("spaceunits") or [fields.get("units", [""] * len(sizes))[k] for k in spatial]
    units = np.array([MILLIMETRES.get(name or "mm", np.nan) for name in [*names, "", ""][:3]])
    affine = spacing = None
    if steps is not None and np.isfinite(units).all():
        space = fields.get("space", "").lower().removesuffix("-time")
        scale = units * np.array(_NRRD_SIGNS.get(space, (1, 1, 1)))
        origin = fields.get("spaceorigin", [0])
        affine = _affine([_xyz(steps[k]) * scale for k in spatial], _xyz(origin) * scale)
    elif "spacings" in fields:
        spacing = (1, *np.abs(fields["spacings"][spatial] * units[: len(spatial)])[::-1])[-3:]

    dtype = _dtype(fields["type"], big_endian=fields.get("endian") == "big")
    encoding, skip = fields["encoding"].lower(), fields.get("byteskip", 0)
    unpackers: dict[str, Any] = {"raw": None, "gzip": _gunzipped, "gz": _gunzipped}
    unpackers |= dict.fromkeys(("bzip2", "bz2"), bz2.open)
    unpackers |= dict.fromkeys(("ascii", "text", "txt"), _parser(dtype))
    if encoding not in unpackers or (skip < 0 and encoding != "raw"):
        raise ImageError("its encoding is not supported; save it as raw or gzip")
    start, skip = (-1, 0) if skip < 0 else (start, skip)
    order = "".join(axes[::-1])
    block = Block(path, dtype, order, tuple(sizes[::-1]), start, unpackers[encoding], skip)
    notes = {key: value for key, value in header.items() if key.startswith("Segment")}
    return block.scan(affine=affine, spacing=spacing, notes=notes)


def read_metaimage(path: Path) -> StoredScan:
    """Read the header of a .mha or .mhd file."""
    lines, start = _text_header(path, last=r"\s*ElementDataFile")
    fields = {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in lines)}

    def numbers(*keys: str) -> Any:
        return next((np.array(fields[key].split(), float) for key in keys if key in fields), None)

    def is_set(key: str, default: str = "False") -> bool:
        return fields.get(key, default).lower() in ("true", "1")

    if fields["ElementDataFile"].upper() != "LOCAL":
        path, start = _one_file(path, fields["ElementDataFile"]), int(fields.get("HeaderSize", 0))
    sizes = [int(size) for size in fields["DimSize"].split()]
    count, channels = len(sizes), int(fields.get("ElementNumberOfChannels", 1))
    if count != int(fields["NDims"]) or count > 4:
        raise ImageError(f"its axes, of sizes {tuple(sizes)}, are not an image's")
    big_endian = is_set("BinaryDataByteOrderMSB") or is_set("ElementByteOrderMSB")
    dtype = _dtype(fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY"), big_endian)
    unpack: Any = _Inflater if is_set("CompressedData") else None
    unpack = unpack if is_set("BinaryData", "True") else _parser(dtype)
    axes = "TZYX"[-count:] + ("S" if channels == 3 and dtype == np.uint8 else "C")

    lengths = numbers("ElementSpacing", "ElementSize")
    origin = numbers("Offset", "Position", "Origin")
    cosines = numbers("TransformMatrix", "Rotation", "Orientation")
    affine = None
    if origin is not None or cosines is not None:
        cosines = np.eye(count) if cosines is None else cosines.reshape(count, count)
        steps = cosines * (1 if lengths is None else lengths[:, None])
        affine = _affine([_xyz(s) for s in steps[:3]], _xyz([0] if origin is None else origin))
    spacing = None if lengths is None else (1, *lengths[:3][::-1])[-3:]
    block = Block(path, dtype, axes, (*sizes[::-1], channels), start, unpack)
    return block.scan(affine=affine, spacing=spacing)


def data_file(header: Path, name: str) -> Path:
    """Find the file that a header names. A stranger's must not get any file read as voxels."""
    path = Path(os.path.normpath(header.absolute().parent / name))
    folder = os.path.normpath(header.absolute().parent)
    if not path.is_relative_to(folder):
        raise ImageError("its data file lies outside its folder; keep the two together")
    if not (path := header.parent / path.relative_to(folder)).is_file():
        raise ImageError(f"its data file, {path.name}, is missing")
    return path


def _gunzipped(file: BinaryIO) -> Any:
    from isal import igzip  # nearly thrice as fast as gzip, which was most of a study's time

    return igzip.open(file)


class _Inflater:
    """A zlib stream that is unpacked only as far as it is read."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.zlib = file, zlib.decompressobj(zlib.MAX_WBITS | 32)

    def read(self, count: int) -> bytearray:
        data = bytearray()
        while len(data) < count and not self.zlib.eof:
            packed = self.zlib.unconsumed_tail or self.file.read(1 << 16)
            part = self.zlib.decompress(packed, count - len(data))
            if not (packed or part):
                raise EOFError
            data += part
        return data


def _exactly(stream: Any, count: int) -> Any:
    if len(data := stream.read(count)) < count:
        raise ImageError(_TRUNCATED)
    return data


def _parser(dtype: np.dtype[Any]) -> Callable[[BinaryIO], BinaryIO]:
    return lambda file: io.BytesIO(np.array(file.read().split(), dtype).tobytes())


def _text_header(path: Path, last: str) -> tuple[list[str], int]:
    lines: list[str] = []
    with path.open("rb") as file:
        while len(lines) < _MOST_LINES and (line := file.readline(_CHUNK)):
            lines.append(line.decode(errors="replace"))
            if re.match(last, lines[-1]):
                break
        return lines, file.tell()


def _one_file(header: Path, name: str) -> Path:
    if name.startswith("LIST") or re.search(r"%\d*d", name):
        raise ImageError("its voxels are spread over a list of files; save it as one file")
    return data_file(header, name)


def _dtype(name: str, big_endian: bool) -> np.dtype[Any]:
    """Read the many spellings of C's types, such as "unsigned short int" and "USHORT"."""
    name = name.lower()
    core = re.sub(r"^(unsigned|signed|u)|(?<=[gt]) int$|_t$|[ _]", "", name)
    code = np.dtype((_C_TYPES | {"float": "f4", "double": "f8"}).get(core, core)).str[1:]
    return np.dtype("<>"[big_endian] + (code.replace("i", "u") if name[0] == "u" else code))


def _other_axis(kind: str, size: int, is_fastest: bool) -> str:
    if size == 3 and is_fastest and kind in ("rgb-color", "3-color"):
        return "S"
    return "T" if kind == "time" or (not is_fastest and kind in ("domain", "list")) else "C"


def _xyz(vector: Any) -> Pixels:
    return np.array([*vector, 0, 0][:3], float)


def _affine(steps: Sequence[Pixels] | Pixels, origin: Pixels) -> Affine:
    """Take steps with the fastest axis first. A picture's third is made up, 1 mm long."""
    normal = np.cross(steps[0], steps[1])
    third = steps[2] if len(steps) > 2 else normal / np.linalg.norm(normal)
    return make_affine([third, steps[1], steps[0]], origin)
