"""The network's probabilities, before any outline or score."""

from dataclasses import replace

import numpy as np
from astropy.io import fits

from sunpy_features.mbp.methods.transcnn import load_network, score_frame
from sunpy_features.mbp.prepare.normalise import normalise
from sunpy_features.mbp.prepare.resampling import WORKING_KM
from sunpy_features.nn import TRANSCNN_PRESETS, TransCNN
from tests.helpers import photosphere_of

KM = (WORKING_KM, WORKING_KM)


def probability(network, normalised):
    return score_frame(network, photosphere_of(normalised))


def test_the_network_is_hardly_surer_of_a_small_frame_than_of_the_same_pixels_in_a_large_one(shared_data):
    image = fits.getdata(shared_data / "photosphere/gst_tio/frame_05.fits")[:200, :200].astype("f4")
    image, network = normalise(image, KM).pixels[0], load_network(None, "cpu").network
    alone, within = probability(network, image), probability(network, np.pad(image, 200))[200:-200, 200:-200]
    assert 1 / 1.25 < alone.sum() / within.sum() < 1.25  # It is 1.5 with no border.
    assert np.abs(alone - within).max() < 0.1


def test_a_transformer_is_shown_no_border():
    network, shapes = TransCNN(replace(TRANSCNN_PRESETS["compact"], depth=1)).eval(), []
    network.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape[2:]))
    probability(network, np.random.default_rng(0).normal(size=(80, 80)).astype("f4"))
    assert len(shapes) == 1
    assert max(shapes[0]) <= 80 + 16  # Whole strides may add one.
