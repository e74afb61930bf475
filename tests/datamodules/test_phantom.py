import numpy as np
import pytest
from scipy import ndimage

from covbench.datamodules.phantom.scans import phantom_scans


@pytest.fixture(scope="module")
def scans():
    return list(phantom_scans(patients=8, slices=2))


def test_a_seed_gives_the_same_scans_and_another_seed_others(scans):
    assert np.array_equal(next(phantom_scans(slices=2)).hounsfield, scans[0].hounsfield)
    assert not np.array_equal(next(phantom_scans(1, slices=2)).hounsfield, scans[0].hounsfield)


def test_every_slice_of_an_ill_patient_has_a_mask_and_no_other(scans):
    for scan in scans:
        assert (scan.masks.any((1, 2)) == scan.label).all()


def test_tissues_have_their_densities_in_hounsfield_units(scans):
    healthy = scans[0].hounsfield[0]
    assert np.median(healthy[:8, :8]) == pytest.approx(-1000, abs=10)
    assert -900 < np.median(healthy[55:75, 28:42]) < -750
    assert 20 < np.median(healthy[48:58, 63:73]) < 80
    assert healthy.max() > 500
    pixels, masks = (
        np.array([getattr(s, part) for s in scans]) for part in ("hounsfield", "masks")
    )
    assert -700 < np.median(pixels[masks == 1]) < -300 < np.median(pixels[masks == 2]) < 100


def test_lesions_come_in_many_sizes(scans):
    labelled = [ndimage.label(scan.masks[0])[0] for scan in scans if scan.label]
    areas = np.concatenate([np.bincount(each.ravel())[1:] for each in labelled])
    assert areas.max() > 8 * np.quantile(areas, 0.1)


def test_sites_differ_in_noise_contrast_and_framing(scans):
    first = np.array([scan.hounsfield[0] for scan in scans[::8]])
    noise, body = first[:, :8, :8].std((1, 2)), (first > -300).mean((1, 2))
    tissue = np.array([np.median(each[each > -300]) for each in first])
    assert noise.max() > 2 * noise.min()
    assert body.max() > 1.3 * body.min()
    assert np.ptp(tissue) > 80


def test_a_patients_slices_resemble_each_other_most(scans):
    upper, lower = (np.array([s.hounsfield[z].ravel() for s in scans], float) for z in (0, 1))
    nearest = np.linalg.norm(upper[:, None] - lower, axis=2).argmin(1)
    assert (nearest == np.arange(len(scans))).all()
