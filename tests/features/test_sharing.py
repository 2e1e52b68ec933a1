import numpy as np
import pytest

import entrotex as et
from entrotex.images import Sampling
from entrotex.images.arrays import open_array
from pictures import texture

GREY = texture("brick")[:61, :83]
COLOUR = np.dstack([GREY, texture("gravel")[:61, :83], GREY // 64 * 64])


@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_shared_work_gives_each_windows_own_values(pixels):
    feature = et.make_feature("intensity", color=["grey", "rgb"])
    origins = Sampling(tile=20, step=6).origins((61, 83), cover_edges=True)[3:]
    alone = feature.transform([pixels[row : row + 20, col : col + 20] for row, col in origins])
    np.testing.assert_allclose(
        feature.measure_windows(open_array(pixels), origins, 20), alone, 1e-12
    )


def test_features_that_share_keep_their_places_among_those_that_do_not():
    specs = ["glcm", "intensity", "dispersion_entropy", "lbp"]
    together = et.entropy_map(GREY, specs, window=32, step=8)
    np.testing.assert_allclose(
        together[1, 2], et.extract([GREY[8:40, 16:48]], specs).iloc[0, 1:].astype(float)
    )
