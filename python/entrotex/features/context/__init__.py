"""Context for tiles: each tile against its frame and its neighbours.

X is a feature's column, L a layer (brightness, redness, yellowness, grain or highlights), and C a
kind of edge. ``mean``, ``min`` or ``max`` before a name says how a map is summarised over the tile.

X vs frame
    X less its mean over the frame's tiles.
X nearby
    Its mean over the tiles within 1.5 tiles, weighted by a Gaussian one tile wide.
share in view
    The share of the tile outside the border.
level of L, mean L vs frame
    L in the tile itself, and in a wider window, in standard deviations from the frame's mean.
mean L contrast at d tiles
    L in a window of that width, less L in one twice as wide.
greatest bend, least bend, hollowness, slope of L at d tiles
    The Hessian's eigenvalues, its shape index from dome to hollow, and the gradient, of brightness
    and redness.
unevenness of L at d tiles
    The log of its slope, against the frame, in a window of that width.
C ring at d tiles, C ring vs frame
    The mean over 16 rays of the strongest edge of kind C that each crosses at that distance.
cover by small, medium or large C ring
    The strongest such ring that the point lies inside, against the frame.
broad C ring
    The last two again, for softer edges and rings twice as wide.
facing C edges
    The weaker edge of two opposite rays, which tells a bump from a fold.
C edge first
    How often an edge of that kind is the first that a ray meets.
rim, gaps in rim
    The mean and the deviation, over the rays, of the strongest darker, creased or less red edge.

Pixels under 0.16 of the frame's 95th percentile of brightness are border, unless brighter ones lie
on both sides of them in their row or column. If less than 15% of the frame remains, the dark is the
scene's own ground. Highlights are pixels whiter than their surroundings, and patches of glare up to
a tile wide. In a grey frame, redness and yellowness are 0.
"""

from entrotex.features.context.neighbours import add_context, context_names, smooth_scores

__all__ = ["add_context", "context_names", "smooth_scores"]
