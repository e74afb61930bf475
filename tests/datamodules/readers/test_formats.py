import io

import cv2
import gdcm
import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, generate_frames

from covbench.datamodules import Window
from covbench.datamodules.boxes import boxes_from_mask
from covbench.datamodules.readers.files import File
from covbench.datamodules.readers.formats.decoding import read_header, read_pixels

signs = st.sampled_from([1, -1])
turns = st.fixed_dictionaries({"transpose": st.booleans(), "rows": signs, "columns": signs})
axes = st.tuples(st.permutations([0, 1, 2]), st.tuples(signs, signs, signs)).map(np.column_stack)


def assert_same(found, expected):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= 1


def streamed(path):
    """Decode one file as `predict` would: no labels, no cache, no further process."""
    file = File.at(str(path), path.name)
    header = read_header(file)
    frames = read_pixels(file, header.recipe, range(header.frames), Window())
    return np.array([pixels for pixels, _, _ in frames], int)


def to_lossless_jpeg(path):
    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(path))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()


def restore(data, signed, slope=1, intercept=-1024):
    stored = (data.pixel_array - 1024.0 - intercept) / slope
    data.set_pixel_data(np.rint(stored).astype("i2" if signed else "u2"), "MONOCHROME2", 16)
    data.RescaleSlope, data.RescaleIntercept = slope, intercept


def enhanced(datasets):
    def item(**values):
        made = Dataset()
        made.update(values)
        return [made]

    whole = datasets[0]
    frames = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=each.ImagePositionPatient),
            PixelValueTransformationSequence=item(
                RescaleSlope=each.RescaleSlope, RescaleIntercept=each.RescaleIntercept
            ),
        )[0]
        for each in datasets
    ]
    whole.set_pixel_data(np.array([each.pixel_array for each in datasets]), "MONOCHROME2", 16)
    whole.SOPClassUID, whole.PerFrameFunctionalGroupsSequence = uid.EnhancedCTImageStorage, frames
    whole.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=whole.ImageOrientationPatient),
        PixelMeasuresSequence=item(PixelSpacing=whole.PixelSpacing),
    )
    del whole.ImageOrientationPatient, whole.ImagePositionPatient, whole.RescaleIntercept
    return whole


@given(turn=turns, signed=st.booleans(), multi_frame=st.booleans(), data=st.data())
def test_dicom_in_any_position_and_rescale(
    make, pixels, tmp_path_factory, turn, signed, multi_frame, data
):
    folder, datasets = tmp_path_factory.mktemp("dicom"), make.datasets(make.chest, **turn)
    for each in datasets:
        intercept = data.draw(st.sampled_from([-1024, -8192, 0] if signed else [-1024, -8192]))
        restore(each, signed, data.draw(st.sampled_from([0.5, 1, 2])), intercept)
    datasets = data.draw(st.permutations(datasets))
    make.save(folder, [enhanced(datasets)] if multi_frame else datasets)
    assert_same(pixels(folder), make.grey(make.chest))


SYNTAXES = [
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEG2000Lossless,
    uid.JPEGLosslessSV1,
]


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
@given(turn=turns, signed=st.booleans())
def test_dicom_in_any_transfer_syntax(make, tmp_path_factory, syntax, turn, signed):
    (data,) = make.datasets(make.chest[:1], **turn)
    restore(data, signed, intercept=0 if signed else -1024)
    if not syntax.is_compressed:
        data.file_meta.TransferSyntaxUID = syntax
    elif syntax != uid.JPEGLosslessSV1:
        data.compress(syntax)
    (path,) = make.save(tmp_path_factory.mktemp("dicom"), [data])
    if syntax == uid.JPEGLosslessSV1:
        to_lossless_jpeg(path)
    assert pydicom.dcmread(path).file_meta.TransferSyntaxUID == syntax
    assert_same(streamed(path), make.grey(make.chest[:1]))


def test_dicom_without_a_preamble(make, tmp_path):
    (data,) = make.datasets(make.chest[:1])
    del data.file_meta
    data.save_as(tmp_path / "IM1", implicit_vr=True)
    assert_same(streamed(tmp_path / "IM1"), make.grey(make.chest[:1]))


@pytest.mark.parametrize(("stored", "declared"), [(-2000, 63536), (-2000, None), (3000, 3000)])
def test_padding_becomes_air(make, tmp_path, stored, declared):
    (data,) = make.datasets(make.chest[:1])
    padded, expected = data.pixel_array.astype("i2"), make.chest[:1].copy()
    padded[:5, :5], expected[0, :5, :5] = stored, -1024
    data.set_pixel_data(padded, "MONOCHROME2", 16)
    if declared:
        data.add_new("PixelPaddingValue", "US", declared)
    assert_same(streamed(*make.save(tmp_path, [data])), make.grey(expected))


@pytest.mark.parametrize("values", ["hounsfield", "inverted", "windowed"])
def test_monochrome1(make, tmp_path, values):
    (data,) = make.datasets(make.chest[:1])
    if values == "windowed":
        data.set_pixel_data(255 - make.grey(make.chest[0]).astype("u1"), "MONOCHROME1", 8)
        del data.RescaleIntercept, data.RescaleSlope
    else:
        stored = 4095 - data.pixel_array if values == "inverted" else data.pixel_array
        data.set_pixel_data(stored, "MONOCHROME1", 12)
    assert_same(streamed(*make.save(tmp_path, [data])), make.grey(make.chest[:1]))


def test_damaged_jpeg_is_never_read_as_pixels_and_never_takes_the_run_down(make, refusal, tmp_path):
    garbled, crashing, sound = make.dicom(tmp_path / "covid", make.chest[:3])
    make.nifti(tmp_path / "normal/a.nii")
    for path in (garbled, crashing, sound):
        to_lossless_jpeg(path)
    data = pydicom.dcmread(garbled)
    jpeg = next(generate_frames(data.PixelData, number_of_frames=1))
    data.PixelData = encapsulate([jpeg[:900] + bytes(500) + jpeg[1400:]])
    data.save_as(garbled)
    data = pydicom.dcmread(crashing)
    data.BitsAllocated = 32
    data.save_as(crashing)
    named = {line.partition(": ")[0] for line in refusal(tmp_path).splitlines()}
    assert named == {str(garbled), str(crashing)}


STORAGE = {
    "hounsfield": lambda chest, grey: chest,
    "float": lambda chest, grey: chest.astype("f4"),
    "offset": lambda chest, grey: (chest + 1024).astype("u2"),
    "bytes": lambda chest, grey: grey.astype("u1"),
    "float bytes": lambda chest, grey: grey.astype("f4"),
    "unit": lambda chest, grey: grey / 255,
}


@given(
    order=axes,
    storage=st.sampled_from([*STORAGE, "scaled"]),
    name=st.sampled_from(["a.nii", "a.nii.gz"]),
    kind=st.sampled_from([nibabel.Nifti1Image, nibabel.Nifti2Image]),
    unit_axis=st.booleans(),
)
def test_nifti_in_any_axis_order_and_scale(
    make, pixels, tmp_path_factory, order, storage, name, kind, unit_axis
):
    folder, expected = tmp_path_factory.mktemp("nifti"), make.grey(make.chest)
    image = make.image(STORAGE.get(storage, STORAGE["float"])(make.chest, expected))
    image = image.as_reoriented(order)
    values = np.asarray(image.dataobj)
    image = kind(values[..., None] if unit_axis else values, image.affine)
    if storage == "scaled":
        image.set_data_dtype("u2")
    image.to_filename(folder / name)
    assert_same(pixels(folder), expected)


@given(order=axes, turn=turns, is_dicom=st.booleans(), cropped=st.booleans())
def test_masks_follow_their_affines(make, rows, tmp_path_factory, order, turn, is_dicom, cropped):
    folder, mask = tmp_path_factory.mktemp("masks"), make.image(make.mask)
    if is_dicom:
        make.dicom(folder / "p", **turn)
    else:
        make.nifti(folder / "p/ct.nii.gz")
    mask = mask.slicer[3:-2, 1:] if cropped else mask
    mask.as_reoriented(order).to_filename(folder / "p/mask.nii.gz")
    assert rows(folder, "boxes") == [[boxes_from_mask(each > 0)] for each in make.mask]


def test_a_mask_that_lost_its_affine_is_refused(make, refusal, tmp_path):
    make.nifti(tmp_path / "a.nii")
    nibabel.Nifti1Image(make.mask.T, np.eye(4)).to_filename(tmp_path / "a_mask.nii")
    assert "a_mask.nii lies elsewhere in space" in refusal(tmp_path)


def test_volumes_that_cannot_be_understood_are_refused(make, refusal, tmp_path):
    make.nifti(tmp_path / "covid/z-scores.nii", (make.chest - make.chest.mean()) / make.chest.std())
    make.nifti(tmp_path / "covid/in-time.nii", np.stack([make.chest] * 2))
    make.nifti(tmp_path / "normal/flipped-bit.nii.gz")
    nibabel.Nifti1Image(make.chest[:, :, :56], np.eye(4)).to_filename(tmp_path / "normal/array.nii")
    path = tmp_path / "normal/flipped-bit.nii.gz"
    packed = bytearray(path.read_bytes())
    packed[-6] ^= 1
    path.write_bytes(packed)
    message = refusal(tmp_path)
    for cause in ("neither Hounsfield", "not one grey volume", "puts the slices first", "CRC"):
        assert cause in message


UNDO_EXIF = {
    1: lambda p: p,
    2: np.fliplr,
    3: lambda p: np.rot90(p, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda p: np.rot90(p, 2).T,
    8: lambda p: np.rot90(p, -1),
}
PICTURES = {
    "grey": lambda hu, grey: Image.fromarray(grey),
    "rgb": lambda hu, grey: Image.fromarray(grey).convert("RGB"),
    "rgba": lambda hu, grey: Image.fromarray(grey).convert("RGBA"),
    "palette": lambda hu, grey: Image.fromarray(grey).convert("RGB").quantize(256),
    "wide": lambda hu, grey: Image.fromarray(grey.astype("u2") * 257),
    "offset": lambda hu, grey: Image.fromarray((hu + 1024).astype("u2")),
    "high offset": lambda hu, grey: Image.fromarray((hu.astype(int) + 32768).astype("u2")),
}


@pytest.mark.parametrize("mode", PICTURES)
@given(exif=st.sampled_from([*UNDO_EXIF]), kind=st.sampled_from(["PNG", "TIFF"]))
def test_pictures_in_any_mode_and_rotation(make, tmp_path_factory, mode, exif, kind):
    stored = np.ascontiguousarray(UNDO_EXIF[exif](make.chest[0]))
    tags, path = Image.Exif(), tmp_path_factory.mktemp("picture") / "wrong.jpg"
    tags[274] = exif
    PICTURES[mode](stored, make.grey(stored).astype("u1")).save(path, kind, exif=tags)
    assert_same(streamed(path), make.grey(make.chest[:1]))


def test_16_bit_colour_keeps_its_low_byte(make, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([(make.chest[0] + 1024).astype("u2")] * 3))
    assert_same(streamed(tmp_path / "a.png"), make.grey(make.chest[:1]))


def test_each_page_of_a_16_bit_colour_tiff_is_its_own_slice(make, tmp_path):
    pages = [np.dstack([(page + 1024).astype("u2")] * 3) for page in make.chest]
    cv2.imwritemulti(str(tmp_path / "a.tiff"), pages)
    assert_same(streamed(tmp_path / "a.tiff"), make.grey(make.chest))


def test_the_window_is_a_setting(make, pixels, tmp_path):
    make.dicom(tmp_path)
    pixels(tmp_path)
    assert_same(pixels(tmp_path, window=Window(400, 40)), make.grey(make.chest, 400, 40))


def test_a_jpeg_mask_has_no_halo(make, rows, tmp_path):
    mask, jpeg = np.zeros((64, 64), np.uint8), io.BytesIO()
    mask[10:21, 30:45] = 255
    Image.fromarray(mask).save(jpeg, "JPEG", quality=60)
    make.png(tmp_path / "a.png", mask // 2)
    (tmp_path / "a_mask.jpg").write_bytes(jpeg.getvalue())
    assert rows(tmp_path, "label", "boxes") == [[1, [[30 / 64, 10 / 64, 45 / 64, 21 / 64]]]]
