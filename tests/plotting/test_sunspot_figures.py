import itertools
import pickle

import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
import pytest
import sunpy.map
from astropy.coordinates import SkyCoord
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from sunpy_features import InputError, classify_sunspot_groups, detect_sunspot_groups

COMPLEX = (24, 14, 1.2, 1), (17, 16, 1, -1), (21, 15, 0.5, -1), (14, 16.5, 0.6, 1), (24.9, 14.9, 0.9, -1)


@pytest.fixture(scope="module")
def upside_down(draw_spots):
    return [
        sunpy.map.Map(each.data[::-1, ::-1], {**each.meta, "pc1_1": -1, "pc2_2": -1}) for each in draw_spots(*COMPLEX)
    ]


@pytest.fixture(scope="module")
def groups(upside_down):
    return classify_sunspot_groups(*upside_down, method="rules")


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text)).replace("\n", " ")


def test_north_is_up_in_both_panels(groups):
    figure = groups.with_columns(number=[12345]).figure()
    assert figure.get_suptitle() == "1 sunspot group, 2020-06-06 00:00"
    assert f"1: βγδ {groups[0].mcintosh} AR 12345" in words(figure)
    light, field = (ax.images[0].get_array() for ax in figure.axes)
    for place in (light.argmin(), field.argmax()):
        assert np.all(np.divide(np.unravel_index(place, light.shape), light.shape) > 0.6)


def test_close_up_shows_the_evidence(groups):
    text = words(groups[0].figure())
    layers = "umbra", "positive", "negative", "best dividing line", "on the wrong side", "δ pair", "magnetic footprint"
    assert all(layer in text for layer in (*layers, "strong inversion line", "no line divides them"))


def test_labels_of_a_crowded_disc_do_not_overlap(draw_spots):
    spots = [(lon, lat, 0.6, 1) for lon in range(-60, 61, 20) for lat in (-28, -10, 10, 28)]
    found = classify_sunspot_groups(*draw_spots(*spots), method="rules")
    figure = found.with_columns(number=12000 + found.id).figure()
    FigureCanvasAgg(figure).draw()
    for ax in figure.axes:
        boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts if text.get_bbox_patch()]
        assert len(boxes) == len(found) == len(spots)
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_size_zoom_and_axes(groups):
    for result in (groups, groups[0]):
        whole, zoomed = (result.figure(size=10, zoom=zoom) for zoom in (1, 2))
        assert whole.get_figwidth() == 10
        assert np.ptp(zoomed.axes[0].get_xlim()) == pytest.approx(np.ptp(whole.axes[0].get_xlim()) / 2)
        ax = Figure().add_subplot()
        assert result.figure(axes=ax).axes == [ax]
        assert len(ax.images) == 1
        with pytest.raises(InputError, match="zoom"):
            result.figure(zoom=0)
        result.peek()
        assert plt.gcf().axes[0].images
        plt.close()


@pytest.mark.parametrize("size", [6.5, 10, 13])
def test_a_smaller_close_up_still_holds_its_text(groups, size):
    figure = groups[0].figure(size=size)
    FigureCanvasAgg(figure).draw()
    artists = [*(ax.get_legend() for ax in figure.axes[:2]), figure.axes[2], figure.axes[3].texts[0]]
    boxes = [artist.get_window_extent() for artist in artists]
    assert all(figure.bbox.padded(1).count_contains(box.corners()) == 4 for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_a_magnified_close_up_shows_one_place(groups):
    light, field = groups[0].figure(zoom=3).axes[:2]
    assert light.axis() == field.axis()
    assert np.mean(light.get_xlim()) == pytest.approx(groups[0].lon.value)


def test_axes_with_a_projection_get_true_coordinates(groups, upside_down):
    umbra = SkyCoord(24.2 * u.deg, 14.2 * u.deg, frame=groups.center.frame)
    for result in (groups, groups[0]):
        ax = Figure().add_subplot(projection=upside_down[0])
        result.figure(axes=ax)
        x, y = ax.wcs.world_to_pixel(umbra)
        picture = ax.images[0]
        left, right, bottom, top = picture.get_extent()
        row, column = np.multiply([(y - bottom) / (top - bottom), (x - left) / (right - left)], picture.get_shape())
        assert picture.get_array()[int(row), int(column)] < 0.5


def test_a_thin_strip_has_room_for_its_labels(upside_down):
    box = {"bottom_left": [0, 360] * u.pix, "top_right": [1023, 420] * u.pix}
    figure = classify_sunspot_groups(*(each.submap(**box) for each in upside_down), method="rules").figure()
    FigureCanvasAgg(figure).draw()
    ax = figure.axes[0]
    (label,) = (text.get_bbox_patch().get_window_extent() for text in ax.texts if text.get_bbox_patch())
    assert ax.bbox.count_contains(label.corners()) == 4


def test_results_without_images_or_fields_are_drawn_too(groups, upside_down):
    for found in (pickle.loads(pickle.dumps(groups)), detect_sunspot_groups(upside_down[0])):
        for result in (found, found[0], found.rotate_to(found.time + 1 * u.day)[0]):
            (picture,) = (image for ax in result.figure().axes for image in ax.images)
            assert picture.get_array().min() < 0.5
    assert groups[:0].figure().get_suptitle().startswith("0 sunspot groups")
