"""The measures written straight from their formulas, in extended precision where it matters."""

import math
from collections import Counter

import numpy as np
from scipy.special import logsumexp, ndtr

MEMBERSHIPS = {
    "gaussian": lambda d, r, n: np.exp(-(d**2) / (2 * r**2)),
    "constgaussian": lambda d, r, n: 0.5 ** (np.maximum(d / r - 1, 0) ** 2),
    "sigmoid": lambda d, r, n: 1 / (1 + np.exp((d - n) / r)),
    "bell": lambda d, r, n: 1 / (1 + (d / r) ** (2 * n)),
    "gudermannian": lambda d, r, n: np.arctan(np.tanh(r / np.maximum(d, 1e-300))) * 4 / np.pi,
    "triangular": lambda d, r, n: np.clip(1 - d / r, 0, 1),
    "trapezoidal1": lambda d, r, n: np.clip(2 - d / r, 0, 1),
    "trapezoidal2": lambda d, r, n: np.clip((max(r, n) - d) / abs(r - n), 0, 1),
    "z_shaped": lambda d, r, n: np.where(
        d <= 1.5 * r, 1 - 2 * np.maximum(d / r - 1, 0) ** 2, 2 * np.maximum(2 - d / r, 0) ** 2
    ),
}


def block_sums(image, scale, corner=None, shape=None):
    """Sums keep whole numbers whole. NaN marks what is outside the mask."""
    block = np.broadcast_to(scale, image.ndim)
    image = image[tuple(slice(start, None) for start in corner or ())]
    shape = image.shape // block if shape is None else shape
    image = image[tuple(map(slice, shape * block))]
    split = image.reshape(np.transpose([shape, block]).ravel())
    return split.sum(tuple(range(1, split.ndim, 2)))


def with_nan_outside(image, mask):
    return np.where(True if mask is None else mask, np.asarray(image, float), np.nan)


def windows(image, shape, delay=1):
    """The windows over the last axes, at each place along any before them."""
    span, axes = [(side - 1) * delay + 1 for side in shape], tuple(range(-len(shape), 0))
    found = np.lib.stride_tricks.sliding_window_view(image, span, axes)
    found = found[..., *[slice(None, None, delay)] * len(shape)].reshape(-1, *shape)
    return found[~np.isnan(found).any(axis=axes)]


def templates_of(view, shape, delay):
    """As (templates, channels, *shape). A list is the channels of an image in joint colour."""
    channels = view if isinstance(view, list) else [view]
    return np.stack([windows(channel, shape, delay) for channel in channels], axis=1)


def differences(templates):
    """The absolute differences of each pair of different templates, tap by tap."""
    first, second = np.triu_indices(len(templates), 1)
    flat = templates.reshape(len(templates), math.prod(templates.shape[1:]))
    return np.abs(flat[first] - flat[second])


def nested_distances(image, shape, delay, remove_mean=False):
    large = templates_of(image, [side + 1 for side in shape], delay)
    for templates in (large[..., *map(slice, shape)], large):
        if remove_mean:
            templates = templates - templates.mean(axis=tuple(range(1, large.ndim)), keepdims=True)
        yield differences(templates).max(axis=1)


def shannon(counts):
    shares = np.array([count for count in counts if count]) / sum(counts)
    return float(-(shares * np.log(shares)).sum())


def fuzzy(views, unit, shape=(2, 2), delay=1, r=0.2, n=2, remove_mean=False, membership=None):
    pooled = zip(
        *(nested_distances(view, shape, delay, remove_mean) for view in views), strict=True
    )
    small, large = (np.concatenate(each).astype(np.longdouble) / unit for each in pooled)
    if membership:
        sums = [MEMBERSHIPS[membership](d, r, n).sum() for d in (small, large)]
        return float(np.log(sums[0] / sums[1])) if all(sums) else math.nan
    small, large = small**n / r, large**n / r
    if large.min() > 30 or (remove_mean and small.min() > 30):
        return float(logsumexp(-small) - logsumexp(-large))
    lost = np.exp(-np.minimum(small, large)) * -np.expm1(-np.abs(large - small))
    return float(np.log1p((np.sign(large - small) * lost).sum() / np.exp(-large).sum()))


def sample(views, unit, shape=(2, 2), delay=1, r=0.2):
    counts = [[(d < r * unit).sum() for d in nested_distances(v, shape, delay)] for v in views]
    small, large = np.sum(counts, axis=0)
    return math.log(small / large) if large else math.nan


def espinosa(views, unit, shape=(2, 2), delay=1, r=0.5, ps=0.7):
    gaps = np.concatenate([differences(templates_of(view, shape, delay)) for view in views])
    share = ((gaps <= r * unit).mean(axis=1) >= ps).mean()
    return -math.log(share) if share else math.nan


def distribution(views, shape=(2, 2), delay=1, bins=None):
    distances = np.concatenate(
        [differences(templates_of(v, shape, delay)).max(axis=1) for v in views]
    )
    bins = bins or math.ceil(math.log2(len(distances)) + 1)
    if np.ptp(distances) == 0:
        return 0.0
    places = np.minimum((distances - distances.min()) * bins // np.ptp(distances), bins - 1)
    return shannon(Counter(places).values()) / math.log(bins)


def dispersion_counts(views, mean, deviation, shape=(2, 2), delay=1, c=5):
    counts = Counter()
    for view in views:
        classes = np.minimum(np.floor(c * ndtr((view - mean) / deviation)), c - 1)
        counts.update(window.tobytes() for window in windows(classes, shape, delay))
    return list(counts.values())


def order_counts(views, shape=(2, 2), delay=1):
    found = (window for view in views for window in windows(view, shape, delay))
    return list(Counter(np.argsort(w.ravel(), kind="stable").tobytes() for w in found).values())


def renyi(image, order):
    masses = np.abs(image[~np.isnan(image)]).astype(np.longdouble)
    if order == 0 or not masses.any():
        return np.log(np.longdouble(masses.size))
    shares = masses[masses > 0] / masses.sum()
    if order == 1:
        return -(shares * np.log(shares)).sum()
    if order == math.inf:
        return -np.log(shares.max())
    return logsumexp(order * np.log(shares)) / (1 - order)
