"""The generated networks are Keras's, and their outputs are worth comparing."""

import numpy as np
import pytest

from bench import big_five
from bench.litert import LiteRt


@pytest.mark.parametrize(
    ("build", "millions"), list(zip(big_five.BIG_FIVE, [569, 301, 386, 3858, 5713], strict=True))
)
def test_a_network_has_the_published_size_and_telling_outputs(build, millions, tmp_path):
    net = build()
    assert round(net.multiply_adds / 1e6) == millions

    model = big_five.save(net, tmp_path)
    image = np.load(tmp_path / "input_0.npy")
    with LiteRt().open(model, [np.concatenate([image, image[:, ::-1]])], 1) as session:
        session.run()
        scores, flipped = session.outputs()[0]
    model.unlink()  # up to 100 MB, and pytest keeps its folders

    np.testing.assert_allclose(scores, net.output.sample, rtol=1e-3)
    assert 0.01 < scores.max() < 0.5
    assert np.linalg.norm(scores - flipped) > 0.1 * np.linalg.norm(scores)
