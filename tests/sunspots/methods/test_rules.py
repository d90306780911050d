"""The definition and the measurements, on spots whose answers can be worked out by hand."""

import astropy.units as u
import numpy as np
import pytest

from sunpy_features import Flag, HaleClass, classify_sunspot_groups, uSH

BIPOLE = (4, 14, 1.2, 1), (-3, 16, 1, -1)
MIXED = (1, 15, 0.5, -1), (-6, 16.5, 0.6, 1)
DELTA = ((4.9, 14.9, 0.9, -1),)
CHEQUERS = tuple((3.0 * i, 12 + 3.0 * j, 0.8, (-1) ** (i + j)) for i in range(4) for j in range(2))


def rules(maps):
    return classify_sunspot_groups(*maps, method="rules")


@pytest.mark.parametrize(
    ("spots", "expected", "words"),
    [
        (BIPOLE[:1], "alpha", "its one spot is positive"),
        (BIPOLE, "beta", "one line divides them"),
        (BIPOLE + MIXED, "beta-gamma", "no line divides them in the strong field"),
        (
            (*BIPOLE, (6.3, 13.5, 0.4, -1), (1.7, 14.6, 0.4, -1)),
            "beta-gamma",
            "no line divides them: the best leaves 23 μSH of spots",
        ),
        (((0, 15, 1.4, 1), (1.6, 15, 1.2, -1)), "beta-delta", "in one penumbra"),
        (BIPOLE + MIXED + DELTA, "beta-gamma-delta", "in one penumbra"),
        (CHEQUERS, "gamma", "too irregular"),
        ((*CHEQUERS, (-0.9, 12, 0.8, -1)), "gamma-delta", "too irregular"),
        # One penumbra, but the umbrae are more than 2° apart.
        (((0, 15, 2.6, 1), (4.8, 15, 2.6, -1)), "beta", "one line"),
    ],
)
def test_classes(draw_spots, spots, expected, words):
    (group,) = rules(draw_spots(*spots))
    assert group.hale_class is HaleClass(expected)
    assert words in group.explain()
    assert (len(group.delta_pairs) > 0) == ("delta" in expected)
    assert group.probabilities[expected] == 1


@pytest.mark.parametrize("lon", [0, 60])
def test_measurements(draw_spots, lon):
    (group,) = rules(draw_spots((lon + 4, 14, 2, 1), (lon - 4, 16, 2, -1), radial=True))
    cap = 1e6 * (1 - np.cos(np.radians(2)))
    # The drawn edge crosses the thresholds at 0.98 and 0.45 of the radius; blur moves that by a part of a pixel.
    assert group.area.to_value(uSH) == pytest.approx(2 * cap * 0.98**2, rel=0.04)
    assert group.umbral_area.to_value(uSH) == pytest.approx(2 * cap * 0.452**2, rel=0.08)
    assert (group.lon.value, group.lat.value) == pytest.approx((lon, 15), abs=0.1)
    assert group.length.value == pytest.approx(np.hypot(8 * np.cos(np.radians(15)), 2) + 4, abs=0.3)
    assert group.tilt.value == pytest.approx(14.5, abs=0.5)
    assert (group.spot_count, group.leading_polarity) == (2, 1)
    r = np.linspace(0, 1.2, 500)
    radial = np.interp(r, [0, 1, 1.2], [2500, 700, 0]) * np.cos(np.radians(np.minimum(90 * r, 80)))
    flux = np.trapezoid(2 * np.pi * r * radial, r) * (np.radians(2) * 6.957e10) ** 2
    assert group.positive_flux.to_value(u.Mx) == pytest.approx(flux, rel=0.02)
    assert group.negative_flux.to_value(u.Mx) == pytest.approx(-flux, rel=0.02)
    assert group.pil_length == 0
    assert sorted(group.spots["polarity"]) == [-1, 1]


def test_inversion_line_is_as_long_as_the_spots_touch(draw_spots):
    (group,) = rules(draw_spots((0, 0, 2, 1), (3, 0, 2, -1), radial=True))
    chord = 2 * np.sqrt(2**2 - 1.5**2) * 12.14  # Mm to a degree
    assert 0.5 * chord < group.pil_length.to_value(u.Mm) < 1.2 * chord


def test_tilt_is_toward_the_equator_in_the_south_too(draw_spots):
    (group,) = rules(draw_spots((4, -14, 1, -1), (-4, -16, 1, 1)))
    assert group.tilt.value == pytest.approx(14.5, abs=1)
    assert group.leading_polarity == -1


@pytest.mark.parametrize("clip", [np.inf, 271])
@pytest.mark.parametrize("radius", [0.6, 1.2, 2.5])
def test_false_polarity_on_the_limb_side(draw_spots, clip, radius):
    places = [(-77, 5), (-70, -25), (-62, 25), (-50, -5), (35, 20), (55, -20), (66, 30), (74, 0)]
    groups = rules(draw_spots(*[(*place, radius, 1) for place in places], clip=clip))
    assert groups.hale_class.tolist() == ["alpha"] * 8
    assert groups.leading_polarity.tolist() == [1] * 8
    assert groups.spot_count.tolist() == [1] * 8  # an umbra's two halves are one spot
    assert not groups.pil_length.value.any()
    assert np.all((groups.flags & Flag.SATURATED_FIELD > 0) == (clip == 271))


def test_a_detached_umbra_on_the_limb_side_keeps_its_sign(draw_spots):
    (group,) = rules(draw_spots((40, 0, 4, -1), (45, 0, 0.7, 1), clip=271))
    assert group.spots["polarity"].tolist() == [-1, 1]


def test_neighbouring_bipoles_are_two_groups(draw_spots):
    second = [(lon + 14, lat, *rest) for lon, lat, *rest in BIPOLE]
    groups = rules(draw_spots(*BIPOLE, *second))
    assert groups.hale_class.tolist() == ["beta", "beta"]
    assert groups.id.tolist() == [1, 2]
    assert groups.lon[0] < groups.lon[1]
    assert groups.spots["id"].tolist() == [1, 1, 2, 2]
    assert np.all(groups[1].rotate_to("2020-06-07").spots["lon"] - groups[1].spots["lon"] > 13 * u.deg)
