import numpy as np
import pytest

from mvgeo_plugin.reid.datasets import (
    DukeMTMCDataset,
    Market1501Dataset,
    MSMT17Dataset,
    ReIDFolderDataset,
    VehicleIDDataset,
    VeRiDataset,
)
from mvgeo_plugin.reid.image_lists import read_list
from mvgeo_plugin.reid.metrics import ReIDRankingMetric
from mvgeo_plugin.reid.trials import Embedded, trials_of


def write(root, files):
    for name, text in files.items() if isinstance(files, dict) else ((name, "") for name in files):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return str(root)


def embedded(dataset, embeddings=None):
    infos = [dataset.get_data_info(index) for index in range(len(dataset))]
    vectors = np.zeros((len(infos), 1)) if embeddings is None else np.array(embeddings, float)[:, None]
    return [Embedded(vector, info["img_path"], **info["protocol"]) for vector, info in zip(vectors, infos, strict=True)]


def summary(dataset):
    return [item[2:] for item in embedded(dataset)]


@pytest.mark.parametrize(
    ("kind", "folders", "name"),
    [
        (Market1501Dataset, ("bounding_box_train", "query", "bounding_box_test"), "{}_c{}s1_000451_03.jpg"),
        (DukeMTMCDataset, ("bounding_box_train", "query", "bounding_box_test"), "{}_c{}_f0046182.JPG"),
        (VeRiDataset, ("image_train", "image_query", "image_test"), "{}_c00{}_00030600_0.jpg"),
    ],
)
def test_names_give_identities_and_cameras(kind, folders, name, tmp_path):
    parts = [[("0007", 1), ("0012", 2)], [("0003", 1)], [("-1", 1), ("0000", 2), ("0003", 3)]]
    files = [f"{folder}/{name.format(*image)}" for folder, part in zip(folders, parts, strict=True) for image in part]
    root = write(tmp_path, [*files, f"{folders[0]}/Thumbs.db", f"{folders[0]}/._0007_c1.jpg"])
    assert [kind(root).get_data_info(index)["gt_label"] for index in range(2)] == [0, 1]
    assert summary(kind(root, split="test")) == [("3", "1", 1, 0), ("0", "2", 0, 1), ("3", "3", 0, 1)]
    write(tmp_path, [f"{folders[1]}/photo.jpg"])
    with pytest.raises(ValueError, match=r"photo\.jpg: expected a name"):
        kind(root, split="test")


@pytest.mark.parametrize("folder", ["{}", "mask_{}_v2"])
def test_msmt17(folder, tmp_path):
    lists = {
        "list_train.txt": "0000/0000_000_01_0303morning_0015_0.jpg 0\n",
        "list_val.txt": "0001/0001_003_14_0303noon_0021_1_ex.jpg 1\n",
        "list_query.txt": "0000/0000_000_05_0303morning_0015_0.jpg 0\n",
        "list_gallery.txt": "0000/0000_001_12_0303morning_0016_0.jpg 0\n",
    }
    root = write(tmp_path, lists | {f"{folder.format(side)}/.keep": "" for side in ("train", "test")})
    assert [item[:2] for item in summary(MSMT17Dataset(root))] == [("0", "1"), ("1", "14")]
    assert len(MSMT17Dataset(root, with_val=False)) == 1
    test = MSMT17Dataset(root, split="test")
    assert summary(test) == [("0", "5", 1, 0), ("0", "12", 0, 1)]
    assert test.get_data_info(0)["img_path"].startswith(f"{root}/{folder.format('test')}/0000/")


def test_vehicleid_has_one_gallery_image_of_each_vehicle_in_ten_trials(tmp_path):
    lines = "".join(f"{10 * vehicle + shot:07d} {vehicle}\r\n" for vehicle in range(6) for shot in range(2 + vehicle))
    root = write(
        tmp_path, {"train_test_split/test_list_1600.txt": lines, **{f"image/{k:07d}.jpg": str(k) for k in range(60)}}
    )
    items = embedded(VehicleIDDataset(root, split="test", test_size=1600))
    trials = list(trials_of(items))
    galleries = [[item.img_path for item in trial.gallery] for trial in trials]
    assert len(set(map(tuple, galleries))) == 10 and items[0].img_path == f"{root}/image/0000000.jpg"
    for trial, gallery in zip(trials, galleries, strict=True):
        assert [item.identity for item in trial.gallery] == list("012345")
        assert sorted(gallery + [item.img_path for item in trial.queries]) == [item.img_path for item in items]
    assert summary(VehicleIDDataset(root, split="test", test_size=1600)) == [item[2:] for item in items]


CLEAN = "my images/a.jpg 7 1\nb.PNG van 2\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n\nmy images\\a.jpg   007  01 \n\nb.PNG\tvan\t2",
        ",camid,img_path,pid,note\n0,1.0,my images/a.jpg,7.0,dark\n1,2.0,b.PNG,van,\n",
        "filename\tvehicleID\tcameraID\nmy images/a.jpg\t7\t1\nb.PNG\tvan\t2\n",
        "Path,Identity,Camera\nmy images/a.jpg, 7, 1\nb.PNG,van,2,\n,,\n",
        '"file";"id";"cam"\n"my images/a.jpg";"7";"1"\n"b.PNG";"van";"2"\n',
    ],
)
def test_a_list_as_people_save_it(text, tmp_path):
    root = write(tmp_path, {"train.csv": text})
    found = [item[1:4] for item in embedded(ReIDFolderDataset(root))]
    assert found == [(f"{root}/my images/a.jpg", "7", "1"), (f"{root}/b.PNG", "van", "2")]


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"train.txt": "a.jpg 1\nb.jpg\n"}, {}, "train.txt, line 2"),
        ({"train.txt": "a.jpg 1 2 3\n"}, {}, "train.txt, line 1"),
        ({"train.csv": "path,colour,identity\na.jpg,1,2\n"}, {}, "train.csv, line 1"),
        ({"train.csv": "path,camera_id\na.jpg,1\n"}, {}, "train.csv, line 2"),
        ({"train.csv": "a.jpg,1\nb.jpg,NaN\n"}, {}, "train.csv, line 2"),
        ({"train.txt": "a.jpg 1\na.jpg 2\n"}, {}, "listed twice"),
        ({"train.txt": "a.jpg 1 1\nb.jpg 2\n"}, {}, "Give all one, or none"),
        ({"train.txt": ""}, {}, "no images"),
        (["train/a.jpg"], {}, r"a\.jpg: expected a name"),
        (["train/1/a.jpg"], dict(pattern="("), "no regular expression"),
        (["train/1/a.jpg"], dict(pattern="a"), "needs a group"),
        (["train/1/a.jpg"], dict(holdout=1), "must leave two"),
        (["train/1/a.jpg"], dict(split="val"), "with a `holdout`"),
        (["train/1/a.jpg"], dict(split="test"), "has no query.txt or"),
        (["test/1/a.jpg"], dict(split="test", query_camera=1), "one of several cameras"),
    ],
)
def test_mistakes_are_named(files, options, cause, tmp_path):
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        ReIDFolderDataset(write(tmp_path, files), **options)


@pytest.mark.parametrize("camera", ["", " 3"], ids=["no cameras", "one camera"])
@pytest.mark.parametrize("parts", [["test"], ["query", "gallery"]], ids=str)
def test_without_a_second_camera_an_image_matches_all_but_itself(camera, parts, tmp_path):
    lines = "".join(f"{name}.jpg {name[0]}{camera}\n" for name in ("a1", "a2", "b1", "b2"))
    # Each part has its own copies of the files.
    for part in parts:
        write(tmp_path, {f"{part}/{line[:6]}": line for line in lines.splitlines()})
    lists = {f"{part}.txt": "".join(f"{part}/{line}" for line in lines.splitlines(True)) for part in parts}
    dataset = ReIDFolderDataset(write(tmp_path, lists), split="test")
    # The matches come first, second, third and first.
    scores = ReIDRankingMetric().compute_metrics(embedded(dataset, [0, 2, 3, 7] * len(parts)))
    assert scores["rank1"] == 50 and scores["mAP"] == pytest.approx(100 * (1 + 1 / 2 + 1 / 3 + 1) / 4)


def test_quoted_commas_stay_in_their_cell_and_a_named_test_list_wins(tmp_path):
    files = {
        "mine.csv": '"a,1.jpg","Smith, John",1\nb.jpg,-1.0,1\nc.jpg,Lee,2\n',
        "query/1/a.jpg": "",
        "gallery/1/a.jpg": "",
    }
    dataset = ReIDFolderDataset(write(tmp_path, files), split="test", parts=dict(test="mine.csv"))
    assert summary(dataset) == [("Smith, John", "1", 1, 1), ("Lee", "2", 1, 1)]


def test_a_holdout_shares_no_identity_with_training(vans):
    train, val = (
        {item[0] for item in summary(VeRiDataset(str(vans), split=split, holdout=3))} for split in ("train", "val")
    )
    assert (len(train), len(val), len(train | val)) == (5, 3, 8)


@pytest.mark.parametrize("blank", ["?", "-", "Unknown"])
def test_images_without_a_name_do_not_become_one_identity(blank, tmp_path):
    write(tmp_path, {"list.csv": f"a.jpg,7\nb.jpg,{blank}\n"})
    with pytest.raises(ValueError, match="line 2: expected `image identity"):
        read_list(tmp_path / "list.csv", tmp_path)
