"""The default features, one window at a time, in float64 and by the plainest means."""

from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import convolve2d
from scipy.stats import entropy

import entrotex as et


def texture(image, scale, inside=None, planar=False):
    """Of an (H, W, C) picture or a (D, H, W, C) volume: the mean over every window that fits."""
    inside = np.ones(image.shape[:-1], bool) if inside is None else inside
    side, families = 4 * scale, []
    for axes in combinations(range(inside.ndim), 2) if not planar else [(1, 2)]:
        fits = sliding_window_view(inside, (side, side), axes).all(axis=(-2, -1))
        rows = [
            window(each, scale) for each in sliding_window_view(image, (side, side), axes)[fits]
        ]
        families.append({name: np.mean([row[name] for row in rows]) for name in rows[0]})
    return {
        f"texture_{name}_scale={scale}": np.mean([family[name] for family in families])
        for name in families[0]
    }


def window(channels, scale):
    channels = channels.astype(float)
    luma = channels[0] if len(channels) == 1 else np.tensordot([0.299, 0.587, 0.114], channels, 1)
    z, contrast = (luma - luma.mean()) / luma.std(), luma.std() / np.sqrt(np.mean(luma**2))
    logarithm = np.log(contrast + 2e-3)
    found = {"contrast": logarithm, "skew": np.mean(z**3), "log-kurtosis": np.log(np.mean(z**4))}
    found |= histogram("contrast", logarithm, np.arange(6) - 5.5)
    blocks, step = block_sums(luma, scale), max(1, scale // 2)
    found |= of_rings(blocks) | of_blocks(blocks) | of_bands(z, scale, contrast)
    found |= of_spectrum(block_sums(z, max(1, scale // 4)))
    if len(channels) == 3:
        found |= of_colour(channels[:, ::step, ::step], (1 - boldness(blocks)) ** 6)
    return found


def histogram(name, value, centres):
    hats = enumerate(np.eye(len(centres)), 1)
    return {f"{name}-share_bin{place}": np.interp(value, centres, hat) for place, hat in hats}


def boldness(values):
    return values.std() / (values.std() + 0.08 * abs(values.mean()))


def block_sums(square, block):
    return square.reshape(len(square) // block, block, -1, block).sum(axis=(1, 3))


def ring_kind(bits):
    faces = [np.roll(face, turn) for face in (bits, bits[::-1]) for turn in range(8)]
    return min("".join(str(int(bit)) for bit in face) for face in faces)


KINDS = [ring_kind(np.unpackbits(np.uint8(ring))) for ring in range(256)]


def of_rings(blocks):
    rows = []
    for around in sliding_window_view(blocks, (3, 3)).reshape(4, 9):
        ring, z = (
            around[[0, 1, 2, 5, 8, 7, 6, 3]],
            (around - around.mean()) / (3 * around.std() or 1),
        )
        first, second = np.fft.fft(z[[0, 1, 2, 5, 8, 7, 6, 3]])[1:3] / 2
        forms = {
            "spot": z[4] * np.sqrt(9 / 8),
            "edge": abs(first) - 0.7,
            "line": abs(second) - 0.4,
            "bend": (first**2 * second.conj()).real / (abs(first) + 1e-6),
            "skew": np.sum(z**3),
        }
        own = KINDS[np.packbits(ring >= around[4])[0]]
        rows.append(
            {f"ring_{kind}": kind == own for kind in set(KINDS)}
            | {f"contrast-weighted_{name}": form * boldness(around) for name, form in forms.items()}
            | histogram("skew", forms["skew"], np.linspace(-0.7, 0.7, 5))
        )
    return {name: sum(row[name] for row in rows) / 4 for name in rows[0]}


def of_blocks(blocks):
    blocks, distances = et.Image(blocks), np.abs(blocks - blocks.mean())
    return {
        "permutation-entropy_blocks": et.permutation_entropy(blocks, normalized=False),
        "dispersion-entropy_blocks": et.dispersion_entropy(blocks, c=3),
        "fuzzy-entropy_blocks": et.fuzzy_entropy(blocks, m=1, r=0.5),
        "structural-entropy_blocks": et.structural_entropy(distances),
        "renyi2-entropy_blocks": et.renyi_entropy(distances, 2) - np.log(16),
    }


def of_spectrum(square):
    side, found, directions = len(square), {}, {}
    taper = np.outer(*[np.sin(np.pi * (np.arange(side) + 0.5) / side)] * 2)
    tapered = (square - np.average(square, weights=taper)) * taper
    power = np.abs(np.fft.fft2(tapered) / side) ** 2 + 1e-6
    down, across = np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 2, indexing="ij")
    half = (across > 0) | ((across == 0) & (down > 0))
    rings = np.digitize(np.hypot(down, across), [0.5, 1.5, 2.5, 3.7, 5.5, 8])
    for ring in range(1, {4: 2, 8: 4, 16: 6}[side]):
        own, name = half & (rings == ring), f"frequency{ring}"
        angles = np.arctan2(down, across)[own]
        means = {k: np.average(np.exp(1j * k * angles), weights=power[own]) for k in (2, 4, 6)}
        found[f"spectral-entropy_{name}"] = entropy(power[own])
        found[f"log-power_{name}"] = np.log(power[own].sum() / side**2 + 1e-5)
        found |= {f"alignment{k}_{name}": abs(mean) for k, mean in means.items()}
        found |= {f"axis{k}_{name}": means[k].real for k in (2, 4)}
        directions[name] = means
    for (inner, first), (outer, second) in combinations(directions.items(), 2):
        found |= {
            f"agreement{k}_{inner}_{outer}": (first[k] * second[k].conj()).real for k in (2, 4)
        }
    return found


def of_bands(z, scale, contrast):
    middle = np.arange(scale, 3 * scale, max(1, scale // 4))
    bands, levels, smooth = {"brightness": z[np.ix_(middle, middle)]}, {}, z
    for level, gain in {1: 1, 2: 2, 4: 3.5, 8: 7}.items():
        if level > scale:
            break
        if level > 1:
            taps = np.zeros(level + 1)
            taps[:: level // 2] = 0.25, 0.5, 0.25
            smooth = convolve2d(smooth, np.outer(taps, taps), "valid")
        around = sliding_window_view(smooth, (3, 3))[np.ix_(middle - level, middle - level)]
        (a, up, b), (left, centre, right), (c, down, d) = np.moveaxis(around, (2, 3), (0, 1))
        laplacian = (left + right + up + down - 4 * centre) * gain**2
        strengths = {
            "gradient": np.hypot(right - left, down - up) * gain,
            "pit": np.maximum(laplacian, 0),
            "peak": np.maximum(-laplacian, 0),
            "saddle": np.hypot(left + right - up - down, (a + d - b - c) / 2) * gain**2,
        }
        for name, strength in strengths.items() if 4 * level >= scale else ():
            bands[f"{name}{level}"], levels[f"{name}{level}"] = np.sqrt(strength + 1e-3), level
    variances = {name: band.var() + 1e-3 for name, band in bands.items()}
    found = {f"gaussian-entropy_{name}": gaussian(variance) for name, variance in variances.items()}
    for name in levels:
        shares = bands[name] ** 2 / np.sum(bands[name] ** 2)
        found[f"renyi-entropy_{name}"] = 2 * np.log(np.sqrt(shares).sum()) - np.log(shares.size)
        found[f"contrast_{name}"] = np.log(bands[name].mean() ** 2 * contrast + 2e-3)
    for first, second in combinations(bands, 2):
        if levels[second] <= 2 * levels.get(first, np.inf):
            covariance = np.cov(bands[first].ravel(), bands[second].ravel(), ddof=0)[0, 1]
            deviations = np.sqrt(variances[first] * variances[second])
            found[f"correlation_{first}_{second}"] = covariance / deviations
    return found


def gaussian(variance):
    return np.log(2 * np.pi * np.e * variance) / 2


def of_colour(channels, smoothness):
    samples = channels.reshape(3, -1) / np.abs(channels).mean(axis=(1, 2)).sum()
    shares, covariance = samples.mean(axis=1), np.cov(samples, ddof=0)
    contrasts = np.log(np.diag(covariance) / np.mean(samples**2, axis=1) + 1e-5) / 2
    relative = covariance / np.trace(covariance) + 2e-4 * np.eye(3)
    strength, found = np.log(np.trace(covariance) + 1e-6) / 2 + 4, {}
    for c, name in enumerate("RGB"):
        d = (c + 1) % 3
        pair, tint = f"{name}_{'RGB'[d]}", shares[c] - shares[d]
        squared = relative[c, d] ** 2 / (relative[c, c] * relative[d, d])
        found |= {
            f"share_{name}": shares[c],
            f"smooth-share_{name}": (shares[c] - 1 / 3) * smoothness,
            f"deviation-share_{name}": np.sqrt(relative[c, c]),
            f"contrast_{name}": contrasts[c],
            f"conditional-entropy_{name}": gaussian(1 / np.linalg.inv(relative)[c, c]),
            f"tint_{pair}": tint,
            f"weighted-tint_{pair}": tint * strength,
            f"contrast-gap_{pair}": contrasts[c] - contrasts[d],
            f"mutual-information_{pair}": -np.log(1 - squared) / 2,
        }
    chroma = shares @ np.exp(2j * np.pi * np.arange(3) / 3)
    hue = chroma / (abs(chroma) + 0.01)
    return found | {
        "saturation_hsv": abs(chroma),
        "hue-cosine_hsv": hue.real,
        "hue-sine_hsv": hue.imag,
    }
