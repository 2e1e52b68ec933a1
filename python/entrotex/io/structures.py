"""The regions of a mask that may overlap or have names, and the labels that choose among them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from entrotex.errors import ImageError
from entrotex.images.image import Image
from entrotex.io.scans import StoredScan

_IN_LAYER = re.compile(r"([0-9]+) in layer ([0-9]+)")


@dataclass(frozen=True)
class Structure:
    """One region of a segmentation.

    Attributes
    ----------
    number : int
    name : str
    draw : callable
        Gives it as a scan of booleans, for an image.
    links : frozenset of int
        As in `Placement`.
    place : (int, int), optional
        In a file of layers, its value and its layer.
    """

    number: int
    name: str
    draw: Callable[[Image], StoredScan]
    links: frozenset[int] = frozenset()
    place: tuple[int, int] | None = None

    def on(self, image: Image) -> StoredScan:
        """Draw it, unless its coordinates are those of another scan."""
        known = image.placement and image.placement.links
        if known and self.links and known.isdisjoint(self.links):
            raise ImageError(
                f"{self.name!r} was drawn in another frame of reference than the image's; give "
                "its own scan or, if the two are known to be aligned, the image as NIfTI"
            )
        return self.draw(image)


def in_layer(value: int, layer: int) -> str:
    """Spell the label of a value within one layer of a mask."""
    return f"{value} in layer {layer}"


def place_of(label: object) -> tuple[int, int] | None:
    """Give the value and the layer, if `in_layer` spelled this label."""
    match = _IN_LAYER.fullmatch(str(label))
    return (int(match[1]), int(match[2])) if match else None


def labels_of(structures: Sequence[Structure]) -> list[int | str]:
    """Call each structure by its name, or by its number if the name could mean something else."""
    names = Counter([structure.name for structure in structures] + ["", "any", "all"])
    taken = {int(name) for name in names if name.isdecimal()}
    labels: list[int | str] = []
    for structure in structures:
        if names[structure.name] == 1:
            labels.append(structure.name)
        elif structure.number in taken:
            labels.append(f"number:{structure.number}")
        else:
            labels.append(structure.number)
    return labels


def choose(structures: Sequence[Structure], label: int | str | None) -> Sequence[Structure]:
    """Find the structures that a label means."""
    if not structures:
        raise ImageError("it holds no structure that encloses a region")
    if label == "any" or (label is None and len(structures) == 1):
        return structures
    if label is None:
        raise ImageError(
            f"the mask holds several structures ({_listed(structures)}); "
            "name the one that is inside with --mask-label (mask_label= in Python)"
        )
    found = _matches(structures, label)
    if not found:
        raise ImageError(f"the mask has no structure {label!r}, only {_listed(structures)}")
    if len({structure.name.lower() for structure in found}) > 1:
        raise ImageError(
            f"{label} is the number of one structure and the name of another ({_listed(found)}); "
            f"write number:{label} or name:{label}"
        )
    if len(found) > 1:
        raise ImageError(f"several structures have that name ({_listed(found)}); give the number")
    return found


def _matches(structures: Sequence[Structure], label: int | str) -> list[Structure]:
    if not isinstance(label, str):  # typed as digits, which a name may be too
        return [s for s in structures if label == s.number or _spells(s.name, label)]
    place = place_of(label)
    rules: list[Callable[[Structure], bool]] = [
        lambda s: label in (s.name, f"name:{s.name}"),
        lambda s: label in (str(s.number), f"number:{s.number}"),
        lambda s: label.lower() == s.name.lower(),
        lambda s: place == (s.place or (s.number, 0)),
    ]
    for rule in rules:
        found = list(filter(rule, structures))
        if found:
            return found
    return []


def _spells(name: str, number: int) -> bool:
    return name.isdecimal() and int(name) == number


def _listed(structures: Sequence[Structure]) -> str:
    """List structures by number and name or, if they have none, by their place."""
    described = []
    for each in structures:
        name = each.name or (each.place and in_layer(*each.place)) or ""
        described.append(f"{each.number} {name!r}")
    return ", ".join(described)
