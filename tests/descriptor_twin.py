"""The tile descriptor written plainly on scikit-image, SciPy and PyWavelets."""

import numpy as np
import pywt
from scipy import ndimage, special
from skimage import color as skcolor
from skimage import feature, util

SIGMA = np.sqrt(2)
EPSILON = 1e-10  # of the channel's largest magnitude


def twin_descriptor(image, color="hsv", wavelet="haar", mask=None):
    """Return the antecedents of Table 1: 99 for colour, 33 for grey."""
    inside = np.ones(image.shape[:2], bool) if mask is None else mask
    described = [_describe(plane, inside, wavelet) for plane in _planes(image, color)]
    row = []
    for band in range(5):
        for part in (slice(0, 2), slice(2, 3), slice(3, 5)):
            row += [value for bands, _ in described for value in bands[band][part]]
    for kind in range(4):
        row += [value for _, gradients in described for value in gradients[kind]]
    return np.array(row)


def _planes(image, color):
    image = util.img_as_float64(image) if image.dtype != np.uint8 else image / 255
    if image.ndim == 2:
        return [image]
    if color == "grey":
        return [image @ [0.299, 0.587, 0.114]]
    return np.moveaxis(skcolor.rgb2hsv(image) if color == "hsv" else image, -1, 0)


def _describe(plane, inside, wavelet):
    plane = np.where(inside, plane, 0.0)
    epsilon = EPSILON * np.abs(plane).max()
    approximation, details = pywt.dwt2(plane, wavelet)
    coarse = _wavelet_mask(inside, wavelet, approximation.shape)
    bands = [_band(plane, inside, epsilon)]
    bands += [_band(_snap(band, epsilon), coarse, epsilon) for band in (approximation, *details)]

    gx, gy = (_snap(ndimage.sobel(plane, axis), epsilon) for axis in (1, 0))
    core = inside if inside.all() else ndimage.minimum_filter(inside, 3)
    gradients = (np.hypot(gx, gy), np.arctan2(gy, gx), gx, gy)
    return bands, [(values[core].mean(), values[core].std()) for values in gradients]


def _wavelet_mask(inside, wavelet, shape):
    if inside.all():
        return np.ones(shape, bool)
    box = np.ones(pywt.Wavelet(wavelet).dec_len)
    return pywt.dwt2(1.0 * ~inside, pywt.Wavelet(filter_bank=[box] * 4))[0] == 0


def _snap(values, epsilon):
    return np.where(np.abs(values) <= epsilon, 0.0, values)


def _band(band, inside, epsilon):
    values = band[inside]
    return values.mean(), values.std(), _edge_density(band, inside, epsilon), *_renyi(values)


def _edge_density(band, inside, epsilon):
    if np.ptp(band[inside]) <= epsilon:
        return 0.0
    weight = ndimage.gaussian_filter(1.0 * inside, SIGMA, mode="constant") + np.finfo(float).eps
    smooth = ndimage.gaussian_filter(band * inside, SIGMA, mode="constant") / weight
    magnitude = np.sqrt(ndimage.sobel(smooth, 0) ** 2 + ndimage.sobel(smooth, 1) ** 2)
    high = max(np.percentile(magnitude[inside], 70), epsilon)
    mask = None if inside.all() else inside
    return feature.canny(band, SIGMA, 0.4 * high, high, mask=mask)[inside].mean()


def _renyi(values):
    total = np.abs(values).sum()
    if total == 0:
        return 0.0, 0.0
    shares = np.abs(values) / total
    collision = -np.log(np.sum(shares**2))
    return special.entr(shares).sum() - collision, collision - np.log(values.size)
