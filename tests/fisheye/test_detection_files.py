import json

import cv2
import numpy as np
import pytest

from mvgeo_plugin.fisheye.crops import box_axes, box_corners, upright_crops
from mvgeo_plugin.fisheye.datasets import LabelledViewsDataset
from mvgeo_plugin.fisheye.layouts import read_files
from mvgeo_plugin.fisheye.synthetic import level_rig
from mvgeo_plugin.geometry import Rig, UnifiedCamera, looking_down, save_cameras

RIG = level_rig([(0, 0, 3), (5, 0, 3)])
EXPECTED = {3: [[[100.5, 200, 20, 50, 0]], [[7, 8.25, 4, 6, 0]]], 9: [[], []]}
CSV = {
    "clean": "frame,camera,cx,cy,w,h\n3,Camera_1,100.5,200,20,50\n3,Camera_2,7,8.25,4,6\n9,,,,,\n",
    "windows": '\ufeff"Frame","Cam","CX","CY","Width","Height"\r\n'
    "\r\n9\r\n3,C2, 7 ,8.25,4,6\r\n3.0,CAMERA_1,100.5,200,20,50",
    "european": "sep=;\nframe;camera;x_center;y_center;w;h;angle\n3;1;100,5;200;20;50;\n3;2;7;8,25;4;6;0\n9;1;;;;;\n",
    "corners": "camera\tframe\tx1\ty1\tx2\ty2\n1\ta_3.jpg\t90.5\t175\t110.5\t225\n2\t003\t5\t5.25\t9\t11.25\n\t9\n",
    "mot": "frame,camera,bb_left,bb_top,bb_width,bb_height,conf\n"
    "3,1,90.5,175,20,50,.9\n3,2,5,5.25,4,6,1\n9,1,1,1,2,2,.1",
}


def read(path, rig=RIG):
    return {instant.frame: [own.tolist() for own in instant.boxes] for instant in read_files(rig, path, None, 0.5)}


@pytest.mark.parametrize("form", CSV)
def test_every_csv_form_gives_the_same_boxes(form, tmp_path):
    (tmp_path / "d.csv").write_bytes(CSV[form].encode())
    assert read(tmp_path / "d.csv") == EXPECTED


def test_a_flat_list_and_cepdofs_form(tmp_path):
    first = [dict(image_id="0000003", bbox=EXPECTED[3][0][0]), dict(image_id=3, bbox=[5, 5, 5, 5, 0], score=0.2)]
    images = [dict(id=1, file_name="Lunch2_000003.jpg", width=2048), dict(id="Lunch2_000009")]
    second = dict(images=images, annotations=[dict(image_id=1, bbox=EXPECTED[3][1][0], person_id="Ann")])
    (tmp_path / "camera_1.JSON").write_text(json.dumps(first), encoding="utf-8-sig")
    (tmp_path / "cam2.json").write_text(json.dumps(second))
    assert read(tmp_path) == EXPECTED


def test_a_decimal_comma_holds_through_a_long_file(tmp_path):
    (tmp_path / "d.csv").write_text(
        "frame;camera;x;y\n" + "".join(f"{n};1;1,5;2\n" for n in range(8192)) + "0;2;1,250;3"
    )
    assert read(tmp_path / "d.csv")[0][1] == [[1.25, 3, 0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3,1,5,5", "no header"),
        ("frame,camera,x,y\n10-07-00.jpg,1,5,5\n10-08-00.jpg,1,5,5", "line 3: .* are both frame 0"),
        ("frame,camera,x,y\n", "holds no frame"),
        ("frame,camera,x,y,w,h\n3,1,5,5,2,2", "centre or its corner"),
        ("frame,camera,left,top\n3,1,5,5", "need right and bottom"),
        ("frame,camera,x,y\n3,0,5,5", "line 2: camera '0' is not in the calibration"),
        ("frame,camera,x,y\n3,,5,5", "line 2: the box has no camera"),
        ("frame,camera,x,y\n3,1,5,5\n3,1,inf,5", "line 3: x must be a number"),
        ("frame,camera,x1,y1,x2,y2\n3,1,5,5,2,9", "line 2: the box's width or height is negative"),
        ("frame,camera,x,y\n3,1,4000,5", r"frame 3, camera Camera_1: a box at \[4000"),
        ("frame,camera,x,y\n" + "3,1,0.5,0.25\n" * 5, "in pixels"),
        ("frame,camera,x,y,person\n3,1,4,5,7\n3,2,4,5,7\n3,1,9,5,7", "person 7 has two boxes"),
        pytest.param("frame,camera,x,y\n" + "3,1,4,5\n" * 5000, "above the limit of 4096", id="crowded"),
    ],
)
def test_a_bad_csv_is_named(text, cause, tmp_path):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"d\.csv.*{cause}"):
        read(tmp_path / "d.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"a": 1}, "expected a list of boxes"),
        ([dict(image_id=1, bbox=[1, 2, 3, 4])], r"box 1: bbox must be \[cx, cy"),
        ([dict(bbox=[1, 2, 3, 4, 5])], "box 1: no 'image_id'"),
        ([dict(image_id="lunch", bbox=[1, 2, 3, 4, 5])], "no frame number"),
        ([dict(image_id=1, bbox=[1, 2, 3, 4, 5], width=1024, height=1024)], "calibrated for"),
        (dict(annotations=[], images=[dict(id="a_1"), dict(id="b_1")]), "'a_1' and 'b_1' are both frame 1"),
        ([dict(image_id=f"f{n}_cam2", bbox=[1, 2, 3, 4, 5]) for n in (1, 2)], "box 2: .* are both frame 2"),
        ([dict(image_id=1714557600.5, bbox=[1, 2, 3, 4, 5])], "whole number"),
        (dict(annotations=[dict(image_id=2, bbox=[1, 2, 3, 4, 5])], images=[dict(id=1)]), "not among the `images`"),
    ],
)
def test_a_bad_json_is_named(content, cause, tmp_path):
    (tmp_path / "1.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=rf"1\.json.*{cause}"):
        read(tmp_path)


def test_real_rotated_boxes_point_away_from_the_middle(real_data):
    rig = Rig([UnifiedCamera([[700, 0, 507], [0, 700, 505], [0, 0, 1]], 1.5, None, looking_down(0), (0, 0, 3), "one")])
    (boxes,) = np.array(read(real_data / "fisheye/rapid_overhead", rig)[1])
    along, outward = (axis / np.linalg.norm(axis, axis=1)[:, None] for axis in (box_axes(boxes)[1], boxes[:, :2] - 506))
    assert len(boxes) == 89 and np.degrees(np.arccos(np.median(abs(along * outward).sum(1).clip(0, 1)))) < 6


@pytest.mark.parametrize("bearing", range(0, 360, 50))
def test_crops_have_the_head_at_the_top_and_are_not_mirrored(bearing):
    outward = np.array([np.cos(np.radians(bearing)), np.sin(np.radians(bearing))])
    centre, image = 1023.5 + 500 * outward, np.zeros((2048, 2048, 3), np.uint8)
    box = np.array([[*centre, 100, 600, bearing % 180 - 90]])
    cv2.fillConvexPoly(image, box_corners(box)[0].round().astype(np.int32), (255, 0, 0))
    cv2.circle(
        image, (centre + 200 * outward + 25 * outward[::-1] * (-1, 1)).round().astype(int), 20, (255, 0, 255), -1
    )
    (crop,) = upright_crops(image, RIG[0], box, (20, 120))
    assert crop[1:-1, 1:-1, 0].min() > 250
    np.testing.assert_allclose(np.argwhere(crop[..., 2] > 128).mean(0), (19.5, 14.5), atol=0.6)


def test_labelled_views_take_the_calibration_that_is_named(tmp_path):
    save_cameras(tmp_path / "other.json", RIG)
    (tmp_path / "annotations_positions").mkdir()
    (tmp_path / "annotations_positions/00000005.json").write_text("[]")
    (recording,) = LabelledViewsDataset(str(tmp_path), calibration="other.json").recordings
    assert [camera.name for camera in recording.rig] == [camera.name for camera in RIG]
