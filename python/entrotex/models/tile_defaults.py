"""What the workflows use on tiles when the user names no feature or classifier."""

from __future__ import annotations

TILE_CLASSIFIER = "blend"


def tile_features(*, colour: bool) -> tuple[str, ...]:
    """Return the SPECs of the default features for colour or for grey frames."""
    return ("tile_descriptor" if colour else "tile_descriptor(color='grey')",)
