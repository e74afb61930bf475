"""Writers of scans, made without the readers' own geometry so that they can contradict it."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from covbench.datamodules import DataError, Options, cache
from covbench.datamodules.phantom.scans import phantom_scans
from covbench.datamodules.readers.layouts import read

SPACING, THICKNESS = 4.0, 5.0


class Make:
    """Slices are (slices, rows, columns): head first, chest at the top, patient's left at right."""

    def __init__(self):
        # Not square, so that a transposition cannot go unseen.
        scans = list(phantom_scans(patients=2, slices=4, size=64))
        self.chests = [scan.hounsfield[:, 4:60] for scan in scans]
        self.chest, self.mask = self.chests[1], scans[1].masks[:, 4:60]

    @staticmethod
    def grey(hounsfield, width=1500, level=-500):
        return np.rint(np.interp(hounsfield, [level - width / 2, level + width / 2], [0, 255]))

    @staticmethod
    def belly(slices):
        down, across = np.indices((56, 64))
        body = np.hypot((down - 28) / 20, (across - 32) / 28) < 1
        return np.repeat(np.where(body, 30, -1000).astype(np.int16)[None], slices, 0)

    def datasets(self, chest, transpose=False, rows=1, columns=1, top=100.0, **tags):
        """Store each slice turned, and say so in its orientation and position."""
        series = uid.generate_uid()
        made = []
        for z, pixels in enumerate(chest):
            y, x = np.indices(pixels.shape) * SPACING
            layers = np.stack([pixels, x - 120, y - 100, np.full(x.shape, top - THICKNESS * z)], -1)
            layers = (layers.swapaxes(0, 1) if transpose else layers)[::rows, ::columns]
            stored, place = layers[..., 0], layers[..., 1:]
            data = Dataset()
            data.file_meta = FileMetaDataset()
            data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            data.set_pixel_data((stored + 1024).astype(np.uint16), "MONOCHROME2", 16)
            steps = np.r_[place[0, 1] - place[0, 0], place[1, 0] - place[0, 0]] / SPACING
            values = {
                "SOPClassUID": uid.CTImageStorage,
                "Modality": "CT",
                "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
                "PatientID": "P",
                "StudyInstanceUID": "1.2.3",
                "SeriesInstanceUID": series,
                "InstanceNumber": 1 + (3 * z) % 7,
                "ImageOrientationPatient": steps.tolist(),
                "ImagePositionPatient": place[0, 0].tolist(),
                "PixelSpacing": [SPACING, SPACING],
                "RescaleSlope": 1,
                "RescaleIntercept": -1024,
            }
            data.update({key: v for key, v in (values | tags).items() if v is not None})
            made.append(data)
        return made

    def save(self, folder, datasets, prefix="IM"):
        """Name the files in another order than the slices'."""
        paths = [self.new(folder / f"{prefix}{(5 * z) % 1009}") for z in range(len(datasets))]
        paths = paths[1:] + paths[:1]
        for path, data in zip(paths, datasets, strict=True):
            data.save_as(path, enforce_file_format=True)
        return paths

    def dicom(self, folder, chest=None, prefix="IM", **tags):
        return self.save(
            folder, self.datasets(self.chest if chest is None else chest, **tags), prefix
        )

    def image(self, chest):
        """Return a NIfTI image in the same place as `datasets`."""
        affine = np.diag([-SPACING, -SPACING, -THICKNESS, 1])
        affine[:3, 3] = 120, 100, 100
        return nibabel.Nifti1Image(chest.T, affine)

    def nifti(self, path, chest=None):
        self.image(self.chest if chest is None else chest).to_filename(self.new(path))

    def png(self, path, pixels=None):
        if pixels is None:
            pixels = np.random.default_rng(list(Path(path).as_posix().encode())).integers(
                0, 255, (12, 16)
            )
        Image.fromarray(pixels.astype(np.uint8)).save(self.new(path), "PNG")

    def pngs(self, root, *names):
        for name in names:
            self.png(root / name)

    @staticmethod
    def new(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@pytest.fixture(scope="session")
def make():
    return Make()


@pytest.fixture(scope="session")
def reading():
    def one(path, **options):
        (found,) = read(path, Options(**options))
        return found

    return one


@pytest.fixture(scope="session")
def rows(reading):
    return lambda path, *columns, **options: (
        reading(path, **options).cohort.slices[list(columns)].values.tolist()
    )


@pytest.fixture(scope="session")
def pixels(reading):
    def load(path, **options):
        digests = reading(path, **options).cohort.slices["digest"]
        return np.array([cache.load(digest) for digest in digests], int)

    return load


@pytest.fixture(scope="session")
def refusal():
    def message(path, **options):
        with pytest.raises(DataError) as caught:
            read(path, Options(**options), labelled=True)
        return str(caught.value)

    return message
