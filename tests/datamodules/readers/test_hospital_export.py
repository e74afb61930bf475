import shutil

import numpy as np
import pytest
from pydicom import uid


def sheet(folder, text):
    path = folder.parent / f"{folder.name}.csv"
    path.write_text(text)
    return path


def counted(found):
    return {
        remark.removeprefix("Left out: "): len(names) for remark, names in found.remarks.items()
    }


def test_only_the_best_axial_series_of_a_study_is_used(make, reading, pixels, tmp_path):
    one = make.chest[:1]
    make.dicom(tmp_path, make.chests[0], "soft", ConvolutionKernel="B30f")
    make.dicom(tmp_path, make.chest, "sharp", ConvolutionKernel="B70f")
    belly = np.concatenate([one, make.belly(20)])
    make.dicom(tmp_path, belly, "belly", ConvolutionKernel="B70f")
    make.dicom(tmp_path, one, "scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    make.dicom(tmp_path, make.chest, "cor", ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    make.dicom(tmp_path, one, "sag", ImageOrientationPatient=[0, 1, 0, 0, 0, -1])
    make.dicom(tmp_path, one, "pet", Modality="PT")
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "ImageOrientationPatient": None}
    make.dicom(tmp_path, one, "dose", **capture)
    (report,) = make.datasets(one, SOPClassUID=uid.XRayRadiationDoseSRStorage, Modality="SR")
    del report[0x00280000:]
    make.save(tmp_path, [report], "report")
    (tmp_path / "README.txt").write_text("Open with the viewer.")
    assert np.abs(pixels(tmp_path) - make.grey(make.chest)).max() <= 1
    assert counted(reading(tmp_path)) == {
        "scouts": 1,
        "coronal, sagittal or oblique pictures": 5,
        "dose reports and screen captures": 1,
        "DICOM pictures that are not CT": 1,
        "DICOM reports and directories": 1,
        "further series of a study": 2,
    }


@pytest.mark.parametrize("label", ["covid", "normal"])
def test_a_capped_number_of_lung_slices_whatever_the_label(make, rows, tmp_path, label):
    lungs = np.repeat(make.chest, 5, 0)
    # Air apart from the lungs, as in the bowel.
    make.nifti(tmp_path / "a.nii", np.concatenate([make.belly(6), lungs, make.belly(9), lungs[:2]]))
    labels = sheet(tmp_path, f"patient,label\na,{label}")
    assert rows(tmp_path, "image", labels=labels, slices=4) == [
        [f"a.nii#{z}"] for z in (8, 13, 18, 23)
    ]
    assert len(rows(tmp_path, "image", labels=labels)) == 20
    assert len(rows(tmp_path, "image", labels=labels, slices=0)) == 37


def test_a_scan_without_lung_is_counted(make, reading, tmp_path):
    make.nifti(tmp_path / "chest.nii")
    make.nifti(tmp_path / "belly.nii", make.belly(5))
    assert list(reading(tmp_path).remarks.values()) == [["belly.nii#0"]]


def test_follow_ups_on_other_scanners_stay_with_their_patient(make, reading, tmp_path):
    make.dicom(tmp_path / "x", PatientID="0007", Manufacturer="A", ManufacturerModelName="1")
    make.dicom(tmp_path / "y", PatientID="0007", Manufacturer="B", StudyInstanceUID="1.9")
    make.dicom(tmp_path / "z", PatientID="0012", Manufacturer="B")
    make.dicom(tmp_path / "w", PatientID="0099", Manufacturer="B")
    found = reading(
        tmp_path, labels=sheet(tmp_path, "MRN,Diagnosis\n7,COVID-19\n12,non-COVID\n5,0")
    )
    scans = found.cohort.slices.drop_duplicates("scan")[["patient", "site", "label"]]
    assert scans.values.tolist() == [["0007", "A 1", 1], ["0007", "B", 1], ["0012", "B", 0]]
    assert found.cohort.level == "patient"
    assert found.remarks == {
        "Left out: scans with no row in the label sheet": ["w/IM5"],
        "Left out: rows of the label sheet that match no scan": [f"{tmp_path}.csv, row 4: 5"],
    }


def test_accession_numbers_label_each_study(make, rows, refusal, tmp_path):
    make.dicom(tmp_path / "x", make.chest[:1], AccessionNumber="A1")
    make.dicom(tmp_path / "y", make.chest[:1], AccessionNumber="A2", StudyInstanceUID="1.9")
    for text in ("Accession No.,PCR\nA1,+\nA2,-", "patient,accession,label\nP,a1,1\nP,a2,0"):
        assert rows(tmp_path, "patient", "label", labels=sheet(tmp_path, text)) == [
            ["P", 1],
            ["P", 0],
        ]
    message = refusal(tmp_path, labels=sheet(tmp_path, "patient,label\nP,1\nP,0"))
    assert "row 3: gives x/IM0 another label than" in message


@pytest.mark.parametrize("anonymous", ["", "Anonymous", "RESEARCH"])
def test_folder_names_stand_in_for_anonymised_ids(make, rows, tmp_path, anonymous):
    for name in "abc":
        make.dicom(tmp_path / name / "1", make.chest[:1], PatientID=anonymous)
    labels = sheet(tmp_path, "id,label\nA,1\nB,0\nC,1\n1,0")
    assert rows(tmp_path, "patient", "label", labels=labels) == [["a", 1], ["b", 0], ["c", 1]]


def test_slice_numbers_are_not_taken_for_patient_numbers(make, rows, tmp_path):
    make.pngs(tmp_path, *(f"{patient}/{z}.png" for patient in (1, 2) for z in (1, 2, 3)))
    labels = sheet(tmp_path, "patient,label\n1,1\n2,0\n3,0")
    assert rows(tmp_path, "patient", "label", labels=labels) == [["1", 1]] * 3 + [["2", 0]] * 3


def test_ambiguous_ids_are_refused(make, refusal, rows, tmp_path):
    make.dicom(tmp_path / "1", make.chest[:1], PatientID="2")
    make.dicom(tmp_path / "2", make.chest[:1], PatientID="1")
    message = refusal(tmp_path, labels=sheet(tmp_path, "patient,label\n1,1\n2,0"))
    assert "both the PatientID and the folder name" in message
    assert rows(tmp_path, "label", labels=sheet(tmp_path, "folder,label\n1,1\n2,0")) == [[1], [0]]
    assert rows(tmp_path, "label", labels=sheet(tmp_path, "DICOM ID,label\n1,1\n2,0")) == [[0], [1]]
    make.dicom(tmp_path / "3", make.chest[:1], PatientID="001")
    assert "only in zeros" in refusal(tmp_path, labels=sheet(tmp_path, "dicom id,label\n1,1\n2,0"))
    assert 'PatientID "2"' in refusal(tmp_path, labels=sheet(tmp_path, "patient,label\nx,1"))


def test_a_series_exported_twice_counts_once(make, reading, tmp_path):
    first, *_ = make.dicom(tmp_path / "p/a")
    shutil.copytree(tmp_path / "p/a", tmp_path / "p/b")
    shutil.copy(first, tmp_path / "p/a/IM5 (copy)")
    found = reading(tmp_path)
    assert len(found.cohort) == 4
    assert sorted(counted(found).values()) == [1, 1]


def test_a_series_dealt_into_both_classes_is_a_contradiction(make, refusal, tmp_path):
    datasets = make.datasets(make.chest)
    make.save(tmp_path / "covid", datasets[:2])
    make.save(tmp_path / "normal", datasets[2:])
    make.dicom(tmp_path / "normal/other", PatientID="Q")
    assert "another label" in refusal(tmp_path)


def test_without_positions_instance_numbers_give_the_order(make, pixels, tmp_path):
    datasets = make.datasets(make.chest, ImagePositionPatient=None)
    for number, data in enumerate(datasets):
        data.InstanceNumber = number + 8
    make.save(tmp_path, datasets)
    assert np.abs(pixels(tmp_path) - make.grey(make.chest)).max() <= 1


def test_a_row_never_labels_a_study_with_another_accession_number(make, reading, tmp_path):
    for patient, study in ("P1", "P2", "Q3"):
        tags = {"AccessionNumber": f"A{study}", "StudyInstanceUID": f"1.{study}"}
        make.dicom(tmp_path / f"s{study}", make.chest[:1], PatientID=patient, **tags)
    # The gap makes the patient column the one that matches most.
    found = reading(tmp_path, labels=sheet(tmp_path, "patient,accession,label\nP,A1,1\nQ,,0"))
    assert found.cohort.slices["image"].tolist() == ["s1/IM0", "s3/IM0"]
    assert found.remarks == {"Left out: scans with no row in the label sheet": ["s2/IM0"]}


def test_running_scan_numbers_are_not_taken_for_patients(make, rows, refusal, tmp_path):
    text = "scan,patient,label\n1,2,1\n2,1,0"
    for number in "12":
        make.dicom(tmp_path / f"dicom/p{number}", make.chest[:1], PatientID=number)
        make.nifti(tmp_path / f"nifti/{number}.nii", make.chest[:1])
    labels = sheet(tmp_path, text)
    assert rows(tmp_path / "dicom", "patient", "label", labels=labels) == [["1", 0], ["2", 1]]
    assert "`scan` and `patient`" in refusal(tmp_path / "nifti", labels=labels)


@pytest.mark.parametrize(
    "text",
    [
        "ID,Name,PCR\nP,Roe,Detected\nQ,Doe,Not detected",
        "Patient name,Diagnosis\nRoe,COVID - 19\nDoe,non - COVID",
        "MRN,COVID-19 diagnosis\nP,yes\nQ,no",
        "participant_id,label\nP,+\nQ,-",
    ],
)
def test_a_ward_s_own_headings_and_words(make, rows, tmp_path, text):
    make.dicom(tmp_path / "Roe", make.chest[:1], PatientID="P")
    make.dicom(tmp_path / "Doe", make.chest[:1], PatientID="Q")
    assert rows(tmp_path, "label", labels=sheet(tmp_path, text)) == [[0], [1]]


def test_a_mask_by_another_name_is_not_read_as_a_scan(make, reading, tmp_path):
    make.nifti(tmp_path / "p/ct.nii")
    make.nifti(tmp_path / "p/body.nii", (make.chest > -300).astype("u1"))
    found = reading(tmp_path, labels=sheet(tmp_path, "patient,label\np,1"))
    assert set(found.cohort.slices["scan"]) == {"p/ct.nii"}
    assert list(found.remarks.values()) == [["p/body.nii"]]


def test_a_folder_in_a_manifest_leaves_its_previews_out(make, rows, tmp_path):
    make.dicom(tmp_path / "p", make.chest[:1])
    make.pngs(tmp_path, "p/preview.png", "own.png")
    labels = sheet(tmp_path, "image,patient,label\np,a,1\nown.png,a,1")
    assert rows(tmp_path, "image", labels=labels) == [["p/IM0"], ["own.png"]]


def test_each_hospital_s_sheet_labels_its_own_folder(make, reading, tmp_path):
    for name in ("north/1", "north/2", "south/1", "south/2", "west/1"):
        make.nifti(tmp_path / name / "ct.nii", make.chest[:1])
    (tmp_path / "north/labels.csv").write_text("patient,label\n1,1\n2,0")
    (tmp_path / "south/labels.csv").write_text("patient,label\n2,1")
    cohort, remarks = reading(tmp_path)
    assert cohort.slices[["image", "label"]].values.tolist() == [
        ["north/1/ct.nii", 1],
        ["north/2/ct.nii", 0],
        ["south/2/ct.nii", 1],
    ]
    assert list(remarks.values()) == [["south/1/ct.nii", "west/1/ct.nii"]]


def test_a_film_in_the_export_is_no_damaged_slice(make, reading, tmp_path):
    make.dicom(tmp_path)
    (tmp_path / "clip.mp4").write_bytes(b"a film")
    assert counted(reading(tmp_path)) == {"files in a format that covbench does not read": 1}
