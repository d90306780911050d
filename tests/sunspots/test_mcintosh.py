import astropy.units as u
import numpy as np
import pytest

from sunpy_features import classify_sunspot_groups, detect_sunspot_groups, uSH
from sunpy_features.sunspots.mcintosh import MCINTOSH_CLASSES, explain_mcintosh, mcintosh_columns


def row(**probabilities):
    return np.array([[probabilities.get(name, 0) for name in MCINTOSH_CLASSES]], dtype=float)


def test_there_are_sixty_classes():
    assert len(set(MCINTOSH_CLASSES)) == 60
    assert {"Axx", "Bxi", "Cri", "Dro", "Dkc", "Fhc", "Hrx"} < set(MCINTOSH_CLASSES)
    assert not {"Axo", "Bso", "Bxc", "Cac", "Drc", "Dxo", "Hso", "Hxx"} & set(MCINTOSH_CLASSES)


def test_class_is_valid_where_the_likeliest_letters_are_not():
    # Taken one by one, the letters would be H, a and o.
    columns = mcintosh_columns(row(Hsx=0.2, Hax=0.2, Cao=0.35, Dao=0.25))
    assert columns["mcintosh"].tolist() == ["Cao"]
    assert [columns[f"p_mcintosh_{letter}"][0] for letter in "zpc"] == pytest.approx([0.35, 0.8, 0.6])


@pytest.mark.parametrize(("hale_class", "expected"), [("alpha", "Hsx"), ("beta", "Cso")])
def test_class_agrees_with_the_mount_wilson_class(hale_class, expected):
    assert mcintosh_columns(row(Hsx=0.5, Cso=0.5), np.array([hale_class]))["mcintosh"].tolist() == [expected]


@pytest.mark.parametrize(
    ("spots", "expected"),
    [
        ([(0, 15, 0.9, 1)], "Hsx"),
        ([(0, 15, 2.0, 1)], "Hhx"),
        ([(2, 15, 0.9, 1), (-3, 15, 0.7, -1)], "Dso"),
        ([(5, 15, 0.9, 1), (-6, 16, 0.8, -1), (0, 15.5, 0.2, -1)], "Eso"),
    ],
)
def test_textbook_groups(draw_spots, spots, expected):
    continuum, magnetogram = draw_spots(*spots)
    for (group,) in (classify_sunspot_groups(continuum, magnetogram, method="rules"), detect_sunspot_groups(continuum)):
        assert group.mcintosh == expected
        assert f"({expected[0]}, probability {group.p_mcintosh_z:.2f})" in group.explain()


def test_one_long_penumbra_is_as_long_as_it_reaches(draw_spots):
    chain = [(lon, -12 + lon % 2, 2.6, np.sign(lon)) for lon in (-7, -3, 1, 4, 7)]
    (group,) = detect_sunspot_groups(draw_spots(*chain)[0])
    assert group.mcintosh[:2] == "Fk"


@pytest.mark.parametrize(("length", "words"), [(14.3, "take in"), (15, None), (18, None)])
def test_a_letter_that_contradicts_the_length_is_explained(length, words):
    columns = {name: values[0] for name, values in mcintosh_columns(row(Fkc=1)).items()}
    text = explain_mcintosh(columns | {"length": length * u.deg, "area": 900 * uSH, "spot_count": 20})
    assert "900 μSH" in text
    assert words in text if words else "outside the limits" not in text
