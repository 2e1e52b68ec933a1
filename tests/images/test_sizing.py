import numpy as np
import pytest

from entrotex.errors import ImageError
from entrotex.images.arrays import open_array
from entrotex.images.image import Image
from entrotex.images.sizing import resize


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32, np.float64])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_fine_pattern_is_averaged_and_keeps_its_type(dtype, channels):
    pixels = np.zeros((40, 60, *channels), dtype)
    pixels[:, ::2] = 200
    small = resize(open_array(pixels), 10).pixels
    assert (small.shape, small.dtype) == ((10, 15, *channels), dtype)
    np.testing.assert_allclose(small[:, 1:-1], 100)


def test_spacing_and_region_follow():
    region = np.indices((40, 20))[0] < 20
    small = resize(Image(np.where(region, 5.0, np.nan), spacing=(1, 2), region=region), 10)
    assert small.spacing == (2, 4)
    assert small.region.sum() == 90
    np.testing.assert_allclose(small.pixels[small.region], 5)


def test_what_cannot_be_resized_is_refused():
    with pytest.raises(ImageError, match="resize is for pictures"):
        resize(Image(np.zeros((5, 5, 5))), 3)
    with pytest.raises(ImageError, match="over the limit"):
        resize(Image(np.zeros((2, 9000))), 288)
