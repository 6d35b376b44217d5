import csv
import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from helpers import REPOSITORY, free_port, load_config, mvgeo, run, scores_in
from mmengine.config import Config
from mmengine.registry import MODELS, DefaultScope

from mvgeo_plugin import config_path
from mvgeo_plugin.fisheye import GeometricMatcher, matching_scores
from mvgeo_plugin.fisheye.appearance import CropEmbedder
from mvgeo_plugin.fisheye.datasets import FRIDADataset, RoomDataset
from mvgeo_plugin.fisheye.inferencer import RoomInferencer
from mvgeo_plugin.geometry import load_cameras, save_cameras

ROOM, CHILDREN = "fisheye/own_room.py", ["--cfg-options", "model.prior.person_height=1.3"]


@pytest.fixture
def room(classroom, tmp_path):
    """The second segment as a room of one's own."""
    root = tmp_path / "room"
    shutil.copytree(classroom / "Frames/Segment_2", root / "images")
    shutil.copy(classroom / "cameras.json", root)
    rows = [["frame", "camera", "cx", "cy", "w", "h", "angle", "person_id"], [99]]
    for path in classroom.glob("Annotations/Segment_2/*/data2.json"):
        boxes = json.loads(path.read_text())
        rows += [[box["image_id"], path.parent.name, *box["bbox"], box["person_id"]] for box in boxes]
    (root / "detections.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    return root


@pytest.fixture(scope="module")
def reid_model(tmp_path_factory):
    """An RPTM model with random weights."""
    with DefaultScope.overwrite_default_scope("mmpretrain"):
        model = MODELS.build(load_config("rptm/demo.py").model)
    path = tmp_path_factory.mktemp("reid") / "model.pth"
    torch.save(model.state_dict(), path)
    return dict(config="rptm/demo.py", checkpoint=str(path))


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_two_ranks_fit_and_score_like_one(classroom, tmp_path):
    demo, data = config_path("fisheye/demo.py"), ["--data-root", classroom, "--work-dir"]
    run(REPOSITORY / "tools/dist_train.sh", demo, 2, *data, tmp_path / "two", PORT=free_port())
    mvgeo("train", demo, *data, tmp_path / "one")
    mvgeo("train", demo, *data, tmp_path / "one", "--resume")
    one, two = (torch.load(tmp_path / name / "epoch_1.pth")["state_dict"] for name in ("one", "two"))
    assert one == two and one["person_height"].item() == pytest.approx(1.3, abs=0.04)
    checkpoint = tmp_path / "two/epoch_1.pth"
    run(REPOSITORY / "tools/dist_test.sh", demo, checkpoint, 2, *data, tmp_path / "ranks", PORT=free_port())
    mvgeo("test", demo, checkpoint, *data, tmp_path / "fitted", "--show-dir", tmp_path / "pictures")
    mvgeo("test", demo, *data, tmp_path / "plain")
    scores = scores_in(tmp_path / "fitted")
    assert scores == scores_in(tmp_path / "ranks") and len(list(tmp_path.glob("pictures/Segment_2_*.jpg"))) == 7
    assert scores["match/mAP"] > scores_in(tmp_path / "plain")["match/mAP"] > 90


def test_frida_pools_its_segments_and_can_keep_a_fold(classroom, tmp_path):
    mvgeo("test", "fisheye/frida_cbd.py", "--data-root", classroom, "--work-dir", tmp_path, *CHILDREN)
    scores = scores_in(tmp_path)
    low, high = sorted(scores[f"match/Segment_{number}/QMS"] for number in (1, 2))
    assert 90 < low <= scores["match/QMS"] <= high
    fold = FRIDADataset(str(classroom), people=[0, 1], frames=(1, 2))
    assert len(fold) == 4 and set(np.concatenate(fold[0]["data_samples"].person_ids)) == {0, 1}


def test_infer_writes_identities_counts_and_pictures(room, tmp_path):
    mvgeo("infer", ROOM, room, "--out-dir", tmp_path / "out", "--picture-interval", 4, *CHILDREN)
    truth = [row for row in table(room / "detections.csv") if row["cx"]]
    who = {(int(row["frame"]), row["camera"], float(row["cx"])): row["person_id"] for row in truth}
    found = table(tmp_path / "out/identities.csv")
    links = {(row["frame"], row["person"], who[int(row["frame"]), row["camera"], float(row["cx"])]) for row in found}
    people = {(row["frame"], row["person_id"]) for row in truth}
    assert len(found) == len(truth) and len(people) <= len(links) <= 1.05 * len(people)
    counts = table(tmp_path / "out/counts.csv")
    assert [row["frame"] for row in counts] == [*"0123456", "99"] and counts[-1]["people"] == "0"
    assert sum(int(row["people"]) for row in counts) == len(table(tmp_path / "out/people.csv"))
    assert cv2.imread(str(tmp_path / "out/counts.png")).any()
    assert sorted(path.stem for path in tmp_path.glob("out/pictures/*")) == ["000000", "000004"]
    # Its own output reads back as detections, and needs no images.
    again = [room / "cameras.json", tmp_path / "out/identities.csv", "--out-dir", tmp_path / "again"]
    mvgeo("infer", ROOM, *again, *CHILDREN)
    assert table(tmp_path / "again/identities.csv") == found


def test_a_cameras_name_stays_text_in_a_spreadsheet(room, tmp_path):
    cameras = load_cameras(room / "cameras.json")
    cameras[0].name = "=1+1"
    save_cameras(tmp_path / "cameras.json", cameras)
    (tmp_path / "d.csv").write_text("frame,camera,x,y\n1,=1+1,300,300")
    RoomInferencer(ROOM)([tmp_path / "cameras.json", tmp_path / "d.csv"], tmp_path)
    assert table(tmp_path / "identities.csv")[0]["camera"] == "'=1+1"


def test_fusion_takes_our_reid_model_on_folders_and_videos(room, reid_model, tmp_path):
    config = load_config(ROOM)
    config.model.update(distance="fusion", appearance=reid_model, prior=dict(person_height=1.3))
    inferencer = RoomInferencer(config)
    counts = [found["count"] for found in inferencer(room)["predictions"]]
    assert counts[0] == 16 and counts[-1] == 0
    video = cv2.VideoWriter(str(room / "images/Camera_2.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (640, 640))
    for path in sorted(room.glob("images/Camera_2/*")):
        video.write(cv2.imread(str(path)))
    video.release()
    shutil.rmtree(room / "images/Camera_2")
    assert [found["count"] for found in inferencer(room)["predictions"]] == counts
    (room / "images/Camera_1/0000003.jpg").unlink()
    with pytest.raises(ValueError, match="000003: Appearance needs an image from camera Camera_1"):
        inferencer(room)


class Stripes(torch.nn.Module):
    def forward(self, crops):
        return crops[..., 4:12, 3:5].mean(3).flatten(1)


def test_appearance_alone_tells_the_clothes_apart(classroom):
    config = load_config("fisheye/frida_appearance.py", classroom)
    config.model.appearance = dict(model=dict(type=Stripes), size=(8, 16))
    matcher, dataset = MODELS.build(config.model), FRIDADataset(str(classroom))
    instants = list(matcher.predict(dataset[index]["data_samples"] for index in range(len(dataset))))
    assert matching_scores([i.match for i in instants], [i.person_ids for i in instants])["QMS"] > 50


@pytest.mark.parametrize(
    ("appearance", "cause"),
    [
        (dict(config="rptm/demo.py"), "either `config` and"),
        (dict(model=dict(type="IBNSEResNet", depth=18)), "no weights"),
    ],
)
def test_an_appearance_model_needs_its_weights(appearance, cause):
    with pytest.raises(ValueError, match=cause):
        GeometricMatcher("fusion", appearance=appearance)


def test_browse_reports_a_camera_that_is_turned(room, tmp_path, capsys):
    arguments = ["browse", ROOM, "--data-root", room, "--output-dir", tmp_path / "seen", "--count", 2]
    mvgeo(*arguments)
    assert "No contradiction" in capsys.readouterr().out and len(list(tmp_path.glob("seen/*.jpg"))) == 2
    content = json.loads((room / "cameras.json").read_text())
    content["cameras"][2].update(rotation=None, yaw_deg=120)
    (room / "cameras.json").write_text(json.dumps(content))
    with pytest.raises(SystemExit):
        mvgeo(*arguments)
    assert "boxes of Camera_3 have a partner" in capsys.readouterr().out


def test_terraces_boxes_need_their_height_fitted(real_data, tmp_path):
    config, data = "fisheye/terrace_cpu.py", ["--data-root", real_data / "multiview/Terrace", "--work-dir"]
    mvgeo("train", config, *data, tmp_path)
    assert torch.load(tmp_path / "epoch_1.pth")["state_dict"]["person_height"].item() == pytest.approx(2, abs=0.1)
    mvgeo("test", config, tmp_path / "epoch_1.pth", *data, tmp_path / "test")
    assert scores_in(tmp_path / "test")["match/QMS"] > 96


def test_infer_keeps_negative_scores_obeys_frames_and_notices_clocks_apart(room):
    rows = (f"{frame + 100 * camera},{camera},{300 + frame},300,-1" for frame in range(25) for camera in (1, 2))
    (room / "detections.csv").write_text("\n".join(["frame,camera,x,y,conf", *rows]))
    assert [found["count"] for found in RoomInferencer(ROOM)(room)["predictions"]] == [1] * 50
    faults = RoomDataset(str(room)).diagnose()
    assert "Camera_1 rarely has boxes when another" in faults[0] and "Camera_3 has no box" in faults[2]
    config = load_config(ROOM)
    config.test_dataloader.dataset.frames = (101, 102)
    assert [found["frame"] for found in RoomInferencer(config)(room)["predictions"]] == [101, 102]


def test_infer_gives_each_segment_a_folder(classroom, tmp_path):
    RoomInferencer("fisheye/frida.py")(classroom, tmp_path, picture_interval=0)
    assert [len(table(tmp_path / f"Segment_{number}/counts.csv")) for number in (1, 2)] == [5, 7]


@pytest.mark.parametrize(
    ("stock", "size", "channels"),
    [
        ("mmdet::reid/reid_r50_8xb32-6e_mot17train80_test-mot17val20.py", (128, 256), 128),
        ("mmpretrain::arcface/resnet50-arcface_8xb32_inshop.py", (448, 448), 2048),
        ("mmpretrain::resnet/resnet18_8xb32_in1k.py", (224, 224), 512),
    ],
)
def test_stock_models_serve_as_appearance(stock, size, channels, classroom, tmp_path):
    (tmp_path / "stock.py").write_text(f"_base_ = [{stock!r}]")
    with DefaultScope.overwrite_default_scope(stock.partition(":")[0]):
        torch.save(MODELS.build(Config.fromfile(tmp_path / "stock.py").model).state_dict(), tmp_path / "stock.pth")
    embedder = CropEmbedder(str(tmp_path / "stock.py"), checkpoint=str(tmp_path / "stock.pth"))
    instant = FRIDADataset(str(classroom))[0]["data_samples"]
    (features,) = embedder(instant.rig[:1], instant.load_images()[:1], [instant.boxes[0][:1]])
    assert embedder.size == size and features.shape == (1, channels)
