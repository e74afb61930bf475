import json
import shutil
import zipfile

import numpy as np
import openpyxl
import pytest
from PIL import Image

from covbench.datamodules import DataError, Options, read_cohorts
from covbench.datamodules.conversion import write_cohort
from covbench.datamodules.patients import groups
from covbench.datamodules.readers.words import meanings

CLEAN = [["ct/a.png", 1, "0001", "Köln"], ["ct/b.png", 0, "1", "Graz"]]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
SHEETS = {
    "clean": "image,label,patient,site\nct/a.png,1,0001,Köln\nct/b.png,0,1,Graz\n",
    "semicolons": "sep=;\r\nFile Name;Class;Patient ID;Hospital\r\n"
    "ct\\a.png;COVID-19;0001;Köln\r\nct\\b.png;Non-COVID;1;Graz\r\n;;;\r\n",
    "title": "Our study, version 2\n\n IMAGE \t LABEL\tPatient_No\tCentre\tNotes\n\n"
    " CT/A.PNG \t Yes\t'0001\tKöln\tx, y\n./ct/b\tno \t1\tGraz\n",
    "elsewhere": 'path,covid,subject,site\nD:\\study\\ct\\a.png,1.0,="0001",Köln\n'
    '"/home/x/ct/b.png", "0.0", 1, Graz',
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("form", SHEETS)
def test_sheets_as_people_save_them(make, rows, tmp_path, form, encoding):
    make.pngs(tmp_path, "ct/a.png", "ct/b.png")
    (tmp_path / "Manifest.CSV").write_bytes(SHEETS[form].encode(encoding))
    assert rows(tmp_path, "image", "label", "patient", "site") == CLEAN


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("prefix", ["n°", "Ü1", "ÄÖÜ"])
def test_ids_that_are_unlike_prose_keep_their_letters(make, rows, tmp_path, prefix, encoding):
    names = [f"{prefix}{number}" for number in (1, 2, 3)]
    make.pngs(tmp_path, *(f"{name}/a.png" for name in names))
    text = "id;dx\n{};+\n{};-\n{};+\n".format(*names)
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    assert rows(tmp_path, "patient") == [[name] for name in names]


def test_a_workbook_with_a_title_and_merged_cells(make, rows, tmp_path):
    make.pngs(tmp_path, "a.png", "b.png", "c.png")
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for line in (["Study"], [], ["Image", "Label", "Patient"], ["a.png", True, 7], ["b.png", 1.0]):
        sheet.append(line)
    sheet.append(["c.png", "healthy", "0008"])
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "mine.xlsx")
    assert rows(tmp_path / "mine.xlsx", "label", "patient") == [[1, "7"], [1, "7"], [0, "0008"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("image,label\na.png,1\n\nb.png,covid?", 'row 4: label "covid?" is neither'),
        ("image,label\na.png,1\nb.png,", "row 3: has no label"),
        ("image,label\na.png,1\nA.png,0", "row 3: says otherwise of an image than"),
        ("image,label\na.png,1\nsub/b.png,0", 'row 3: there is no "sub/b.png"'),
        ("image,label\na.png,1\nb,0,1", "row 3: has more cells"),
        ("image,label,split\na.png,1,train\nb.png,0,", "row 3: has no split"),
        ("image,label,split\na.png,1,train\nb.png,0,2", 'row 3: split "2"'),
        ("image,label,patient\na.png,1,1.23E+11", "row 2: a spreadsheet has rounded"),
        ("image,diagnosis,PCR\na.png,1,0", '"diagnosis" and "PCR" could both be the label'),
        ("image,label\n", "has no rows"),
        ("x,y\n1,2", "no row names the columns"),
    ],
)
def test_a_faulty_sheet_is_refused_with_file_and_row(make, refusal, tmp_path, text, expected):
    make.pngs(tmp_path, "a.png", "b.png")
    (tmp_path / "manifest.csv").write_text(text)
    message = refusal(tmp_path)
    assert message.startswith(str(tmp_path / "manifest.csv"))
    assert expected in message


@pytest.mark.parametrize(
    ("values", "positive", "expected"),
    [
        (
            ["non-COVID", "NonCovid19", "no covid", "CT_NonCOVID", "COVID-", "covid neg"],
            [],
            [0] * 6,
        ),
        (["COVID-19", "Covid 19", "SARS-CoV-2", "CT_COVID", "covid+", "TRUE"], [], [1] * 6),
        (["post-covid", "pneumonia", "2", "-1", "covid?"], [], [None] * 5),
        (["ill", "well"], ["Ill"], [1, 0]),
        (["0", "1"], ["0"], [1, 0]),
        (["ill", "well", "il"], ["ill"], [1, None, None]),
        (["ill", "pending"], ["ill"], [1, None]),
        (["0", "1", "2"], ["2"], [0, None, 1]),
        (["covid", "covid?", "normal"], ["covid?"], [1, 1, 0]),
    ],
)
def test_labels_are_never_guessed(values, positive, expected):
    assert list(map(meanings(values, positive, []).get, values)) == expected


def test_non_covid_cannot_be_made_positive():
    with pytest.raises(DataError, match="negative label"):
        Options(positive=["Non-COVID"])


@pytest.mark.parametrize(
    ("names", "patients", "splits", "level"),
    [
        (["COVID/p/1.png", "normal/q/1.png"], ["p", "q"], ["", ""], "patient"),
        (["x/Test/1/p/a.png", "x/train/0/q/a.png"], ["p", "q"], ["test", "train"], "patient"),
        (["covid/val/p/a.png", "healthy/train/q/a.png"], ["p", "q"], ["val", "train"], "patient"),
        (["p/covid/a.png", "q/normal/a.png"], ["p", "q"], ["", ""], "patient"),
        (["covid/images/a.png", "normal/images/a.png"], None, ["", ""], "slice"),
    ],
)
def test_class_folders(make, tmp_path, names, patients, splits, level):
    make.pngs(tmp_path, *names)
    (cohort,) = read_cohorts(tmp_path)
    slices = cohort.slices.set_index("image").loc[names]
    assert (slices["label"].tolist(), slices["split"].tolist()) == ([1, 0], splits)
    assert (cohort.name, cohort.sites, cohort.level) == ("cohort", ["unspecified"], level)
    assert slices["patient"].tolist() == patients if patients else cohort.grouping != "patient"


def test_a_third_class_must_be_named(make, refusal, rows, tmp_path):
    make.pngs(tmp_path, "CAP/a.png", "covid/a.png", "normal/a.png")
    assert refusal(tmp_path).startswith(f'{tmp_path}/CAP/: label "CAP" is neither')
    assert rows(tmp_path, "label", negative=["cap"]) == [[0], [1], [0]]


def test_series_folders_called_0_and_1_are_no_classes(make, refusal, tmp_path):
    make.pngs(tmp_path, "p/0/a.png", "p/1/a.png", "q/0/a.png")
    assert "nothing says which scans show COVID-19" in refusal(tmp_path)


def test_a_sheet_that_contradicts_the_folders(make, refusal, tmp_path):
    make.pngs(tmp_path, "covid/p/a.png", "normal/q/a.png")
    (tmp_path / "labels.csv").write_text("patient,label\np,1\nq,1")
    assert "row 3: gives normal/q/a.png another label" in refusal(tmp_path)


def test_a_row_may_name_a_slice_a_volume_or_a_folder(make, reading, tmp_path):
    make.pngs(tmp_path, "one.png", "stack/2.png", "stack/10.png", "forgotten.png")
    make.nifti(tmp_path / "volume.nii.gz")
    make.dicom(tmp_path / "series")
    lines = ["image,label,patient", "one.png,1,a", "stack,0,b", "volume.nii.gz,1,c", "series\\,0,d"]
    (tmp_path / "manifest.csv").write_text("\n".join([*lines, lines[1]]))
    cohort, remarks = reading(tmp_path)
    assert "".join(cohort.slices["patient"]) == "abbccccdddd"
    assert cohort.slices["image"][1:3].tolist() == ["stack/2.png", "stack/10.png"]
    assert remarks["Left out: files that no row names"] == ["forgotten.png"]
    assert len(remarks["Left out: rows that repeat another"]) == 1


def test_a_scan_whose_slices_differ_in_label_stays_on_one_side_of_a_split(make, tmp_path):
    make.pngs(tmp_path, *(f"{number}.png" for number in range(6)))
    lines = [f"{number}.png,{number % 2},{scan}" for number, scan in enumerate("aaabbb")]
    (tmp_path / "manifest.csv").write_text("\n".join(["image,label,scan", *lines]))
    (given,) = read_cohorts(tmp_path)
    write_cohort(given, tmp_path / "converted")
    for cohort in (given, *read_cohorts(tmp_path / "converted")):
        assert groups(cohort).tolist() == [0, 0, 0, 1, 1, 1]
        assert cohort.labels.tolist() == [0, 1] * 3
        assert (cohort.level, cohort.grouping) == ("slice", "inferred")


def test_a_converted_scan_with_one_label_and_no_patient_keeps_its_slices(make, tmp_path):
    make.pngs(tmp_path, *(f"{number}.png" for number in range(5)))
    lines = "image,label,scan,patient", "0.png,0,a,p", "1.png,1,a,p", "2.png,0,b,", "3.png,0,b,"
    (tmp_path / "manifest.csv").write_text("\n".join([*lines, "4.png,0,b,"]))
    write_cohort(read_cohorts(tmp_path)[0], tmp_path / "converted")
    (cohort,) = read_cohorts(tmp_path / "converted", Options(slices=2))
    assert (groups(cohort).tolist(), cohort.level) == ([0, 0, 1, 1, 1], "slice")


@pytest.mark.parametrize("labels", ["0011", "0101"])
@pytest.mark.parametrize(
    "columns", [("patient", "a,p", "a,", "b,", "b,q"), ("site", "1,x", "1,x", "1,y", "1,y")]
)
def test_a_scan_is_told_by_its_site_and_needs_its_patient_once(make, tmp_path, columns, labels):
    make.pngs(tmp_path, *(f"{number}.png" for number in range(4)))
    lines = map("{}.png,{},{}".format, range(4), labels, columns[1:])
    (tmp_path / "manifest.csv").write_text("\n".join([f"image,label,scan,{columns[0]}", *lines]))
    assert groups(read_cohorts(tmp_path)[0]).tolist() == [0, 0, 1, 1]


def test_a_slice_of_a_scan_that_two_patients_have_needs_its_patient(make, tmp_path):
    make.pngs(tmp_path, "0.png", "1.png", "2.png")
    text = "image,label,scan,patient\n0.png,0,1,p\n1.png,0,1,\n2.png,1,1,q"
    (tmp_path / "manifest.csv").write_text(text)
    with pytest.raises(DataError, match="row 3: has no patient"):
        read_cohorts(tmp_path)


def lesion(marked=True):
    mask = np.zeros((12, 16))
    mask[3:9, 4:8] = marked
    return mask


BOX = [[4 / 16, 3 / 12, 8 / 16, 9 / 12]]


def test_masks_label_their_slices_and_are_never_read_as_images(make, reading, tmp_path):
    make.pngs(tmp_path, "with_masks/images/img1.png", "with_masks/images/img2.png")
    make.png(tmp_path / "with_masks/masks/mask1.png", lesion())
    make.png(tmp_path / "with_masks/masks/mask2.png", lesion(False))
    make.png(tmp_path / "with_masks/lung_masks/mask2.png", lesion())
    cohort, remarks = reading(tmp_path)
    assert cohort.slices[["label", "boxes"]].values.tolist() == [[1, BOX], [0, []]]
    assert list(remarks.values()) == [["with_masks/lung_masks/mask2.png"]]


@pytest.mark.parametrize(
    ("label", "mask", "expected"),
    [
        (0, lesion(), "labelled negative, but lesions are marked"),
        (1, lesion(False), "labelled positive, but no lesion"),
        (1, lesion().T, "is 16 by 12 pixels, but its mask is 12 by 16"),
        (1, 1 - lesion(), "its background is not 0"),
    ],
)
def test_a_mask_that_does_not_fit(make, refusal, tmp_path, label, mask, expected):
    make.png(tmp_path / "a.png")
    make.png(tmp_path / "m.png", mask)
    (tmp_path / "manifest.csv").write_text(f"image,mask,label\na.png,m.png,{label}")
    assert expected in refusal(tmp_path)


def test_coco_boxes(make, rows, refusal, tmp_path):
    make.pngs(tmp_path, "images/a.png", "images/b.png")
    images = [{"id": 5, "file_name": "a.png"}, {"id": 6, "file_name": "b.png"}]
    coco = {"images": images, "annotations": [{"image_id": 5, "bbox": [4, 3, 4, 6]}]}
    (tmp_path / "train.json").write_text(json.dumps(coco))
    assert rows(tmp_path, "label", "boxes") == [[1, BOX], [0, []]]
    coco["annotations"][0]["bbox"] = [0.2, 0.2, 0.3, 0.3]
    (tmp_path / "train.json").write_text(json.dumps(coco))
    assert "in pixels" in refusal(tmp_path)


def test_a_zip_gives_the_same_cohort_as_its_folder(make, rows, tmp_path):
    make.dicom(tmp_path / "export/covid/p")
    make.nifti(tmp_path / "export/normal/q.nii.gz")
    make.png(tmp_path / "export/normal/r/a.png")
    (tmp_path / "export/normal/r/._a.png").write_bytes(b"left by macOS")
    columns = "image", "digest", "label", "patient"
    expected = rows(tmp_path / "export", *columns)
    shutil.make_archive(tmp_path / "export/normal/r", "zip", tmp_path / "export/normal/r")
    assert rows(tmp_path / "export", *columns) == expected
    shutil.rmtree(tmp_path / "export/normal/r")
    shutil.make_archive(tmp_path / "export", "zip", tmp_path, "export")
    assert rows(tmp_path / "export.zip", *columns) == expected


def test_a_dash_beside_other_negative_labels_is_a_gap():
    assert meanings(["yes", "no", "-"], [], []) == {"yes": 1, "no": 0}
    assert meanings(["yes", "no", "-"], [], ["-"])["-"] == 0
    assert meanings(["+", "-", "neg"], [], [])["-"] == 0


def test_row_numbers_beside_images_do_not_hide_the_patient(make, rows, tmp_path):
    make.pngs(tmp_path, "a.png", "b.png")
    text = "id,name,image,case,label\n1,a,a.png,p,1\n2,b,b.png,p,0"
    (tmp_path / "manifest.csv").write_text(text)
    assert rows(tmp_path, "patient") == [["p"], ["p"]]


@pytest.mark.parametrize(
    ("row", "expected"),
    [("p,masks", "no mask in its folder is named like p/1.png"), ("p/1.png,p/1.png", "own mask")],
)
def test_a_mask_serves_only_its_own_slice(make, refusal, tmp_path, row, expected):
    make.pngs(tmp_path, "p/1.png", "p/2.png")
    make.png(tmp_path / "masks/2.png", lesion())
    (tmp_path / "manifest.csv").write_text(f"image,mask\n{row}")
    assert expected in refusal(tmp_path)


def write_coco(path, name, boxes, **size):
    notes = [{"image_id": 1, "bbox": box} for box in boxes]
    images = [{"id": 1, "file_name": name, **size}]
    path.write_text(json.dumps({"images": images, "annotations": notes}))


def test_coco_boxes_drawn_at_another_size_are_refused(make, refusal, tmp_path):
    make.png(tmp_path / "a.png")
    write_coco(tmp_path / "a.json", "a.png", [[2, 1, 2, 3]], width=8, height=6)
    assert "is 16 by 12 pixels, but its COCO boxes were drawn on 8 by 6" in refusal(tmp_path)


def test_two_coco_files_must_agree(make, rows, refusal, tmp_path):
    make.png(tmp_path / "a.png")
    for name in ("all.json", "test.json"):
        write_coco(tmp_path / name, "a.png", [[4, 3, 4, 6]])
    assert rows(tmp_path, "boxes") == [[BOX]]
    write_coco(tmp_path / "test.json", "a.png", [])
    assert "other boxes than" in refusal(tmp_path)


def test_coco_boxes_inside_a_series_are_not_ignored(make, refusal, tmp_path):
    middle = make.dicom(tmp_path / "covid")[2]
    make.dicom(tmp_path / "normal", PatientID="Q")
    write_coco(tmp_path / "a.json", f"covid/{middle.name}", [[4, 3, 4, 6]])
    assert "part of a volume" in refusal(tmp_path)


def test_a_mask_drawn_in_black_on_a_clear_layer(make, rows, tmp_path):
    for name, opacity in {"a": lesion(), "b": lesion(False), "c": 1 - lesion(False)}.items():
        make.png(tmp_path / f"{name}.png")
        layer = Image.new("RGBA", (16, 12))
        layer.putalpha(Image.fromarray((255 * opacity).astype("u1")))
        layer.save(tmp_path / f"{name}_mask.png")
    assert rows(tmp_path, "boxes") == [[BOX], [[]], [[]]]


def test_an_office_file_that_is_no_workbook_is_named(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "labels.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
    assert "labels.xlsx: cannot be read" in refusal(tmp_path)
