"""Small stand-ins for the public sets, in their real layouts, served on loopback."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from covbench.datamodules import DataError, cache, fetching, read_cohorts
from covbench.datamodules.readers import public

SPLITS = ("train", "val", "test")


@pytest.fixture
def _small(monkeypatch):
    covid_ct, _, sars, medseg = public.PUBLIC_SETS
    small = [each._replace(contents=dict.fromkeys(each.contents, 3)) for each in (covid_ct, sars)]
    monkeypatch.setattr(public, "PUBLIC_SETS", (*small, medseg))


def pack(folder):
    shutil.make_archive(folder, "zip", folder.parent, folder.name)
    shutil.rmtree(folder)


def covid_ct(make, root):
    for kind in ("COVID", "NonCOVID"):
        for split in SPLITS:
            make.png(root / f"Images-processed/CT_{kind}/{kind}{split}.png")
            listing = make.new(root / f"Data-split/{kind}/{split}CT_{kind}.txt")
            listing.write_bytes(f"{kind}{split}.png\r\n".encode())
        pack(root / f"Images-processed/CT_{kind}")
    ill = {"File name": [f"COVID{split}" for split in SPLITS], "Patient ID": list("abc")}
    pd.DataFrame(ill).to_excel(root / "COVID-CT-MetaInfo.xlsx")
    others = {"image name": [f"NonCOVID{split}.png" for split in SPLITS], "patient id": list("def")}
    pd.DataFrame(others).to_csv(root / "NonCOVID-CT-MetaInfo.csv")


def sars(make, root):
    make.pngs(root, *(f"COVID/Covid ({n}).png" for n in (1, 2, 10)))
    make.pngs(root, *(f"non-COVID/Non-Covid ({n}).png" for n in (1, 2, 1230)))


@pytest.mark.usefixtures("_small")
def test_public_sets_as_downloaded_beside_a_users_scans(make, tmp_path):
    covid_ct(make, tmp_path / "COVID-CT-master")
    sars(make, tmp_path / "archive")
    pack(tmp_path / "archive")
    make.pngs(tmp_path, "mine/covid/a.png", "mine/normal/a.png")
    first, second, mine = read_cohorts(tmp_path)
    assert [(each.name, each.origin, len(each)) for each in (first, second, mine)] == [
        ("covid-ct", "public", 6),
        ("sars-cov-2-ct", "public", 6),
        ("cohort", "user", 2),
    ]
    last = first.slices[["image", "label", "patient", "split", "site"]].iloc[-1].tolist()
    assert last == ["Images-processed/CT_NonCOVID/NonCOVIDval.png", 0, "e", "val", "covid-ct"]
    assert second.slices["image"][2] == "COVID/Covid (10).png"


def test_a_users_files_in_a_public_layout_stay_the_users(make, tmp_path):
    covid_ct(make, tmp_path / "a")
    sars(make, tmp_path / "b")
    for folder in "ab":
        (cohort,) = read_cohorts(tmp_path / folder)
        assert (cohort.name, cohort.origin, cohort.credits) == ("cohort", "user", ())


@pytest.mark.usefixtures("_small")
def test_a_public_set_with_an_added_scan_is_the_users(make, tmp_path):
    sars(make, tmp_path)
    make.png(tmp_path / "COVID/Jane Roe.png")
    assert [(each.origin, len(each)) for each in read_cohorts(tmp_path)] == [("user", 7)]


def test_medseg_as_downloaded(make, tmp_path):
    for number in range(1, 10):
        make.nifti(tmp_path / f"second/rp_im/{number}.nii.gz", make.grey(make.chest).astype("u1"))
        make.nifti(tmp_path / f"second/rp_msk/{number}.nii.gz", make.mask)
    make.nifti(tmp_path / "first/tr_im.nii.gz")
    make.nifti(tmp_path / "first/tr_mask.nii.gz", make.mask)
    cases = "SIRM Case,Slice position in .nii.gz\n7,0\n7,3\n9,1\n2,2\n,\nNot used,48"
    (tmp_path / "first/Test-Images-Clinical-Details.csv").write_text(cases)
    for folder in ("second/rp_im", "second/rp_msk", "second", "first"):
        pack(tmp_path / folder)
    (cohort,) = read_cohorts(tmp_path)
    assert (cohort.name, cohort.level, len(cohort)) == ("medseg", "slice", 40)
    assert cohort.slices.groupby("site")["patient"].nunique().tolist() == [7, 3]
    sirm = cohort.slices.set_index("image").loc["first/tr_im.nii.gz#3"]
    assert (sirm["patient"], sirm["boxes"]) == ("sirm-7", cohort.slices["boxes"][3])
    assert np.abs(cache.load(sirm["digest"]) - make.grey(make.chest[3])).max() <= 1


@pytest.fixture
def served(make, tmp_path, monkeypatch, _small):
    """COVID-CT on a mirror, behind an address that is gone."""
    root = tmp_path / "served"
    covid_ct(make, root)
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    address = f"http://127.0.0.1:{server.server_port}"
    files = tuple(
        remote._replace(
            urls=(f"{address}/gone/{remote.name}", f"{address}/{remote.name}"),
            md5=remote.md5 and hashlib.md5((root / remote.name).read_bytes()).hexdigest(),
        )
        for remote in fetching.DOWNLOADS["covid-ct"].files
    )
    monkeypatch.setattr(fetching, "DOWNLOADS", {"covid-ct": fetching.Download("the page", files)})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield root
    server.shutdown()
    server.server_close()


def test_fetch_turns_to_the_mirror_and_downloads_once(served, tmp_path):
    assert len(fetching.fetch_set("covid-ct", tmp_path / "out")) == 6
    shutil.rmtree(served)
    assert fetching.fetch_set("covid-ct", tmp_path / "out").origin == "public"
    assert "arXiv:2003.13865" in fetching.terms("covid-ct")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("Images-processed/CT_COVID.zip", b"other bytes", "checksum is wrong"),
        ("COVID-CT-MetaInfo.xlsx", b"<html>Sign in</html>", "a page to sign in"),
        ("NonCOVID-CT-MetaInfo.csv", None, "404"),
    ],
)
def test_fetch_says_what_to_do_by_hand(served, tmp_path, name, content, cause):
    (served / name).rename(tmp_path / "by hand")
    if content:
        (served / name).write_bytes(content)
    with pytest.raises(DataError, match="by hand from the page") as caught:
        fetching.fetch_set("covid-ct", tmp_path / "out")
    (line,) = str(caught.value).splitlines()[1:]
    assert str(tmp_path / "out" / name) in line
    assert cause in line
    assert not (tmp_path / "out" / name).exists()
    (tmp_path / "by hand").rename(tmp_path / "out" / name)
    assert len(fetching.fetch_set("covid-ct", tmp_path / "out")) == 6


def test_fetch_checks_contents_where_it_has_no_checksum(served, tmp_path):
    (served / "Data-split/COVID/valCT_COVID.txt").write_text("")
    with pytest.raises(DataError, match="not those of covid-ct"):
        fetching.fetch_set("covid-ct", tmp_path / "out")
