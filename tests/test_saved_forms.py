"""Files as people really save them give the clean file's result, or a message with the cause. See docs/files.md."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from mvgeo_plugin import kitti
from mvgeo_plugin.fisheye.calibration import point_files
from mvgeo_plugin.fisheye.calibration.synthetic import ceiling_camera
from mvgeo_plugin.fisheye.layouts import read_files
from mvgeo_plugin.geometry import Rig, load_cameras
from mvgeo_plugin.kitti.calibration import read_projection
from mvgeo_plugin.kitti.drives import drive_numbers
from mvgeo_plugin.lidar.box_file import read_boxes
from mvgeo_plugin.multiview.positions_file import read_positions, write_positions
from mvgeo_plugin.multiview.scene_file import read_scene_file
from mvgeo_plugin.readers import cells
from mvgeo_plugin.readers.view_labels import read_view_labels
from mvgeo_plugin.reid.datasets import ReIDFolderDataset
from mvgeo_plugin.reid.image_lists import read_list

CAR = "Car 0 0 -1.5 10 20 110 90 1.5 1.6 4 2 1.7 20 -1.4\n"
BOX = "1 -2.5 0 4 2 1.5 0.3 Car\n"
P2 = "P2: 700.5 0 600 45 0 700 170 0 0 0 1 0\n"
LENS = "lens:\n  fx: 900\n  fy: 900\n  cx: 320\n  cy: 240\n  k1: 0.1\n"
TSAI = 'width="64" height="48" dpx="1" dpy="1" focal="50" kappa1="0" cx="32" cy="24" sx="1" rx="2" ry="0" rz="0" tx="0"'
SCENE = """version: 1
unit: m
negative_depth: false
area: {x: [0, 8], y: [0, 6]}
cameras:
  - image_size: [640, 480]
    calibration: {fx: 900, fy: 900, cx: 320, cy: 240, rvec: [2, 0, 0], tvec: [-4, 2, 3]}
"""
VIEW = '{"viewNum": 1, "xmin": 1, "ymin": 2, "xmax": 3, "ymax": 4}'
PERSON = f'[{{"positionID": 12, "views": [{VIEW}]}}]'
BOXES = (
    '{"images": [{"id": 1, "width": 2048}], "annotations": [{"image_id": 1, "bbox": [1, 2, 3, 4, 5], "score": 0.2}]}'
)
DETECTIONS = "frame,camera,cx,cy,person_id\n1,Café,1,2,Zoë Lee\n2,Café,3,4,Zoë Lee\n"
POSITIONS = "frame,x,y\n3,1,-2\n"
IMAGES = "a.jpg,7,1\nb.jpg,Zoë Lee,2\n"
LAMP = "frame,camera,x,y\n1,north,1,2\n2,north,3,4\n"
DRIVES = "2011_09_26 drive_1 0\n2011_09_26 drive_2 0\n"


def objects(path):
    found = kitti.read_objects(path)
    return found.names, found.values


def drives(path):
    for name, text in {"train_mapping.txt": DRIVES, "train_rand.txt": "2,1"}.items():
        if name != path.name:
            path.with_name(name).write_text(text)
    return drive_numbers(path.parents[1], ["0", "1"])


def detections(path):
    rig = Rig([ceiling_camera("Café", (0, 0, 3))])
    return tuple(read_files(rig, path.parent if path.stem == "Café" else path, min_score=0.5).detections)


def scene(path):
    found = read_scene_file(path)
    return found.rig[0].key, found.rig[0].name, found.image_sizes, found.read_labels


def cameras(path):
    return [camera.key for camera in load_cameras(path)]


def lamp(path):
    return [(track.name, track.frames, track.pixels) for track in point_files.read_points(path)]


READERS = {
    "label.txt": objects,
    "calib.txt": read_projection,
    "split.txt": kitti.read_frame_list,
    "mapping/train_mapping.txt": drives,
    "mapping/train_rand.txt": drives,
    "boxes.txt": read_boxes,
    "positions.csv": lambda path: {frame: people.positions for frame, people in read_positions(path).items()},
    "positions.json": read_positions,
    "detections.csv": detections,
    "detections.json": detections,
    "boxes/Café.json": detections,
    "views.json": partial(read_view_labels, cameras=2),
    "images.csv": partial(read_list, folder=Path()),
    "scene.yaml": scene,
    "camera.yaml": cameras,
    "camera.json": cameras,
    "camera.xml": cameras,
    "lamp.csv": lamp,
    "lamp.json": lamp,
}
SAME = {
    "joined labels": ("label.txt", CAR * 2, f"\ufeff{CAR}\ufeff{CAR}"),
    "accent apart": ("label.txt", CAR.replace("Car", "Vélo"), CAR.replace("Car", "Ve\u0301lo")),
    "quoted type": ("label.txt", CAR, CAR.replace("Car", '"Car"')),
    "labels from a spreadsheet": ("label.txt", CAR, f"sep=;\n{CAR.replace(' ', ';')};;;\n"),
    "commented label": ("label.txt", CAR, f"# {CAR}{CAR}"),
    "matrix with commas": ("calib.txt", P2, P2.replace(" 0", ", 0")),
    "split of file names": ("split.txt", "000001\n000020\n", "# night\n000001.png\n20.BIN\n"),
    "split on one line": ("split.txt", "000001\n000020\n", "1, 20"),
    "mapping with commas": ("mapping/train_mapping.txt", DRIVES, DRIVES.replace(" ", ", ")),
    "order with points": ("mapping/train_rand.txt", "2,1", "# 2 frames\n2.0\n1.0\n"),
    "boxes as CSV": ("boxes.txt", BOX, f"X,Y,Z,Length,Width,Height,Yaw,Class\n{BOX.replace(' ', ',')}"),
    "minus sign in a box": ("boxes.txt", BOX, BOX.replace("-", "\u2212")),
    "minus sign in a table": ("positions.csv", POSITIONS, POSITIONS.replace("-", "\u2212")),
    "savetxt's header": ("positions.csv", POSITIONS, "# frame x y id\n3 1 -2 9\n"),
    "numbered rows": ("positions.csv", POSITIONS, "# frame x y\n0 3 1 -2\n"),
    "units between spaces": ("positions.csv", POSITIONS, "frame x (cm) y (cm) id\n3 100 -200 9\n"),
    "note of two lines": ("positions.csv", POSITIONS, 'frame,x,y,note\n3,1,-2,"tall,\nin red"\n'),
    "unseen differences": ("detections.csv", DETECTIONS, DETECTIONS.replace("é,3,4,Zoë ", "e\u0301,3,4,Zoe\u0308\xa0")),
    "keys in capitals": ("boxes/Café.json", BOXES, BOXES.replace("score", "Score")),
    "numbers spelled otherwise": ("boxes/Café.json", BOXES, BOXES.replace("2048", '"2048"')),
    "id with a point": ("boxes/Café.json", BOXES, BOXES.replace('"image_id": 1', '"image_id": 1.0')),
    "null score": ("boxes/Café.json", BOXES.replace("0.2", "1"), BOXES.replace("0.2", "null")),
    "view numbers": ("views.json", PERSON, PERSON.replace("12", '"12"').replace('Num": 1', 'num": 1.0')),
    "list with a title": ("images.csv", IMAGES, f"sep=,\nMonday's export\n\npath,id,cam\n{IMAGES}"),
    "list with comments": ("images.csv", IMAGES, f"# by day\n{IMAGES}# c.jpg,1,1\n"),
    "header as a comment": ("images.csv", IMAGES, '# path cam id\na.jpg 1 "7"\nb.jpg 2 "Zoë Lee"\n'),
    "joined lists": ("images.csv", IMAGES, "".join(f"\ufeffpath,id,cam\n{line}" for line in IMAGES.splitlines(True))),
    "ids spelled otherwise": ("images.csv", IMAGES, "a.jpg,7E+00,1\nb.jpg,Zoe\u0308\xa0Lee,2\n"),
    "dumped scene": ("scene.yaml", SCENE, SCENE.replace(": 1\n", ": 1.0\npositions: null\n").replace("640", "640.0")),
    "no for false": ("scene.yaml", SCENE, SCENE.replace("false", "No")),
    "copied from a web page": ("camera.yaml", LENS, LENS.replace("  k1: ", "\xa0\xa0k1:\xa0")),
    "camera in capitals": ("lamp.csv", LAMP, LAMP.replace("2,north", "2,North")),
    "unseen as NaN": ("lamp.csv", LAMP, f"{LAMP}3,north,NaN,NaN\n4,north,NA,NA\n"),
    "unseen as nulls": (
        "lamp.json",
        '{"1.jpg": [1, 2]}',
        '{"1.jpg": ["1", 2], "2.jpg": [null, null], "3": [NaN, NaN]}',
    ),
}
REFUSED = [
    ("label.txt", CAR.replace(".", ","), "line 1: '-1,5'.*decimals with a point"),
    ("label.txt", CAR.replace(" ", ",")[3:], "line 1: the type is missing"),
    ("boxes.txt", BOX.replace(".", ","), "line 1.*decimals with a point"),
    ("calib.txt", P2.replace(".", ","), "12 numbers. Mark decimals"),
    ("calib.txt", P2 + P2.replace("600", "610"), "`P2:` is given twice"),
    ("split.txt", "0 000005\n1 000007\n", "two columns"),
    ("mapping/train_mapping.txt", f"date drive frame\n{DRIVES}", "line 1: expected a date"),
    ("mapping/train_rand.txt", "1,0", "count from 1"),
    ("positions.csv", 'frame,x,y,note\n3,1,2,"tall\n4,1,2,\n', "line 2 opens a quotation mark"),
    ("positions.csv", 'frame,x,y,note\n3,1,2,"two\nlines"\n4,1,?,\n', "line 4: y must be"),
    ("positions.json", "", "the file is empty"),
    ("detections.csv", "frame,camera,cx,cy,person\n1,Café,1,2,#REF!\n", "line 2: #REF! is a spreadsheet's error"),
    ("detections.json", BOXES, "Name the folder"),
    ("boxes/Café.json", BOXES.replace("0.2", "NaN"), "box 1: score must be a number"),
    ("boxes/Café.json", BOXES.replace("[1,", "[null,"), "box 1: bbox must be"),
    ("views.json", PERSON.replace(VIEW, f"{VIEW}, {VIEW}"), "person 0: viewNum: 1 is given twice"),
    ("views.json", PERSON.replace("3", "null"), "needs four numbers"),
    ("images.csv", "a.jpg,1.69712E+11\n", "line 1: the id 1.69712E.11 has been rounded"),
    ("images.csv", f"a.jgp,7,1\n{IMAGES}", "line 1: expected an image's line"),
    ("images.csv", f"{IMAGES}c.jpg,{'7' * 10_000}", "line 3: a line may have at most"),
    ("scene.yaml", f"Unit: cm\n{SCENE}", "given twice"),
    ("scene.yaml", SCENE.replace("  - ", "\t- "), "(?s:.*)Indent with spaces"),
    ("camera.yaml", LENS + LENS.replace("lens", "right").replace("320", "330"), "cx is given twice"),
    ("camera.yaml", f"%YAML:1.0\n---\n{LENS}  fx: 800\n", "'fx' is given twice"),
    ("camera.json", '{"fx": 9, "fy": 9, "cx": 3, "cy": 2, "fx": 8}', "'fx' is given twice"),
    ("camera.xml", f'<rig><camera {TSAI} ty="0" tz="3"/><camera {TSAI} ty="0" tz="4"/></rig>', "'tz' twice"),
    ("camera.xml", f'<camera {TSAI} ty="0" tz="3,5"/>', "3 number.*3,5"),
    ("camera.xml", " \n", "is empty"),
]
LIMITS_MB = {
    **dict.fromkeys(["calib.txt", "scene.yaml"], 1),
    **dict.fromkeys(["label.txt", "boxes.txt"], 4),
    **dict.fromkeys(["camera.xml", "views.json", "mapping/train_mapping.txt", "mapping/train_rand.txt"], 16),
    **dict.fromkeys(["split.txt", "lamp.csv", "lamp.json"], 64),
    **dict.fromkeys(["positions.csv", "positions.json", "boxes/Café.json", "images.csv"], 256),
    "detections.csv": 1024,
}


def saved(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("form", SAME)
def test_a_form_gives_the_clean_files_result(tmp_path, form):
    name, clean, text = SAME[form]
    assert text != clean
    expected = READERS[name](saved(tmp_path, name, clean))
    for ending in ("\n", "\r\n"):
        np.testing.assert_equal(READERS[name](saved(tmp_path, name, text.replace("\n", ending))), expected)


@pytest.mark.parametrize(("name", "text", "cause"), REFUSED, ids=[f"{name}: {cause}" for name, _, cause in REFUSED])
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        READERS[name](saved(tmp_path, name, text))


@pytest.mark.parametrize("name", LIMITS_MB)
def test_a_file_past_its_limit_is_refused_unread(tmp_path, name):
    with saved(tmp_path, name, "").open("wb") as file:
        file.write(b"\xff")  # Reading this would give another message.
        file.truncate(LIMITS_MB[name] * 2**20 + 1)
    with pytest.raises(ValueError, match=f"{name}.*at most {LIMITS_MB[name]} MB"):
        READERS[name](tmp_path / name)


def test_too_many_sightings_are_refused_at_the_first_one_over(tmp_path, monkeypatch):
    monkeypatch.setattr(point_files, "MAX_FRAMES", 1)
    with pytest.raises(ValueError, match="line 3: camera north may have at most 1 sightings"):
        lamp(saved(tmp_path, "lamp.csv", LAMP))


def test_ids_that_differ_only_in_case_stay_apart_with_a_warning(tmp_path, monkeypatch):
    logged = []
    monkeypatch.setattr(cells, "print_log", lambda message, *_: logged.append(message))
    saved(tmp_path, "train.txt", "a.jpg van\nb.jpg Van\n")
    assert [item["gt_label"] for item in ReIDFolderDataset(str(tmp_path)).load_data_list()] == [1, 0]
    assert "'Van' and 'van' differ only in letter case" in logged[-1]
    boxes = [{"image_id": 1, "bbox": [1, 2, 3, 4, 5], "person_id": name} for name in ("Ann", "ann")]
    assert len(set(detections(saved(tmp_path, "boxes/Café.json", json.dumps(boxes)))[3])) == 2
    assert "'Ann' and 'ann'" in logged[-1]


def test_the_query_camera_may_be_spelled_as_in_the_list(tmp_path):
    saved(tmp_path, "test.txt", "a.jpg 7 01\nb.jpg 7 02\n")
    roles = ReIDFolderDataset(str(tmp_path), split="test", query_camera="01").test_roles()
    assert list(roles.values()) == [(1, 0), (0, 1)]


def test_a_frames_name_is_written_as_text(tmp_path):
    with write_positions(tmp_path / "found.csv") as write:
        write("=1+1", np.zeros((1, 2)), np.ones(1))
        write("@home", np.zeros((0, 2)), np.ones(0))
    assert [line.split(",")[0] for line in (tmp_path / "found.csv").read_text().split()] == ["frame", "'=1+1", "'@home"]
