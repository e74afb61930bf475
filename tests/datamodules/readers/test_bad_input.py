import zipfile

import nibabel
import numpy as np
import pytest
from PIL import Image

from covbench.datamodules import read_cohorts
from covbench.datamodules.readers import decoder, limits


def test_all_unreadable_files_are_listed_at_once_and_none_is_changed(make, refusal, tmp_path):
    in_pixels, in_header, empty, _ = make.dicom(tmp_path / "covid/p")
    make.nifti(volume := tmp_path / "normal/q.nii.gz")
    make.png(picture := tmp_path / "normal/a.png")
    for path, kept in {in_pixels: -99, in_header: 400, empty: 0, volume: -99, picture: 99}.items():
        path.write_bytes(path.read_bytes()[:kept])
    (text := tmp_path / "normal/b.jpg").write_text("not found")
    (link := tmp_path / "normal/c.png").symlink_to(tmp_path / "gone.png")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    named = [line.partition(": ")[0] for line in refusal(tmp_path).splitlines()]
    broken = in_pixels, in_header, empty, volume, picture, text, link
    assert sorted(named) == sorted(map(str, broken))
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_a_dicom_file_cut_anywhere_is_unreadable(make, refusal, tmp_path):
    content = make.dicom(tmp_path / "covid")[0].read_bytes()
    cuts = range(0, 1000, 7)
    for kept in cuts:
        make.new(tmp_path / f"normal/{kept}/IM1").write_bytes(content[:kept])
    lines = [f"normal/{kept}/IM1,0" for kept in cuts]
    (tmp_path / "manifest.csv").write_text("\n".join(["image,label", *lines]))
    assert refusal(tmp_path).count("cannot be read") == len(cuts)


@pytest.fixture
def decoded(monkeypatch):
    """The files on which a job is done, with the job."""
    done, attempt = [], decoder._attempt

    def counting(job, call):
        done.append((job.__name__, call[0].name))
        return attempt(job, call)

    monkeypatch.setattr(decoder, "_attempt", counting)
    return done


def test_input_past_a_limit_is_refused_before_any_pixels(make, refusal, decoded, tmp_path):
    make.pngs(tmp_path, "covid/a.png", "normal/a.png")
    Image.new("1", (5000, 5000)).save(tmp_path / "covid/wide.png")
    header = nibabel.Nifti1Header()
    header.set_data_shape((512, 512, 30_000))
    (tmp_path / "covid/long.nii").write_bytes(header.binaryblock + bytes(4))
    message = refusal(tmp_path)
    assert "wide.png: has 25,000,000 pixels a slice, and the limit is 16,777,216" in message
    assert "long.nii: has 30,000 slices, and the limit is 5,000" in message
    assert {job for job, _ in decoded} == {"read_header"}


@pytest.mark.parametrize("member", ["../out.png", "/out.png", "C:\\out.png", "a\\..\\..\\out.png"])
def test_an_archive_cannot_reach_outside_its_folder(refusal, tmp_path, member):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(member, "x")
    assert "outside its own folder" in refusal(tmp_path / "a.zip")


def test_an_archive_that_is_too_large_or_torn(refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(2000))
    (tmp_path / "b.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:50])
    large, torn = refusal(tmp_path).splitlines()
    assert "2,000 bytes when unpacked" in large
    assert "b.zip: cannot be read as a zip archive" in torn


def test_nothing_to_read(refusal, tmp_path):
    assert "no such folder" in refusal(tmp_path / "missing")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "scan.nrrd").write_text("NRRD0004")
    assert "in a format that covbench does not read (1)" in refusal(tmp_path)


def test_changes_outside_the_data_folder_are_noticed(make, rows, tmp_path):
    make.pngs(tmp_path, "elsewhere/a.png", "data/b.png")
    sheet = tmp_path / "sheet.csv"
    for label in (0, 1):
        sheet.write_text(f"image,label\nb.png,{label}")
        assert rows(tmp_path / "data", "label", labels=sheet) == [[label]]
    (tmp_path / "data/manifest.csv").write_text("image,label\n../elsewhere/a.png,1")
    before = rows(tmp_path / "data", "digest")
    make.png(tmp_path / "elsewhere/a.png", np.eye(9))
    assert rows(tmp_path / "data", "digest") != before


def test_changing_one_file_decodes_that_file_only(make, decoded, tmp_path):
    datasets = make.datasets(make.chest)
    paths = make.save(tmp_path / "covid/p", datasets)
    make.nifti(tmp_path / "normal/q.nii.gz")
    (first,) = read_cohorts(tmp_path)
    decoded.clear()
    assert read_cohorts(tmp_path)[0].slices.equals(first.slices)
    assert decoded == []
    datasets[2].PixelData = (datasets[2].pixel_array + 20).tobytes()
    datasets[2].save_as(paths[2], enforce_file_format=True)
    (second,) = read_cohorts(tmp_path)
    assert {name for _, name in decoded} == {f"covid/p/{paths[2].name}"}
    assert np.flatnonzero(first.slices["digest"] != second.slices["digest"]).tolist() == [2]
