import numpy as np
import pytest

from mvgeo_plugin.fisheye.calibration import HandMeasurements, LampTrack, read_points, read_tracks


def read(folder, name, text):
    (folder / name).write_text(text)
    return {
        track.name: (track.frames.tolist(), track.pixels.tolist()) for track in read_points(folder / name, (99, 99))
    }


def test_a_row_for_each_instant(tmp_path):
    tracks = read(tmp_path, "pairs.csv", "x1,y1,x2,y2,x10,y10\n1,2,3,4,,\n,,5.5,6,7,8\n")
    assert tracks == {"C1": ([2], [[1, 2]]), "C2": ([2, 3], [[3, 4], [5.5, 6]]), "C10": ([3], [[7, 8]])}


def test_a_row_for_each_sighting(tmp_path):
    tracks = read(tmp_path, "points.csv", "Frame;Camera;X;Y\n9;west;1,5;2\n4;west;3;4\n4;east;5;6\n5;east;;\n")
    assert list(tracks.items()) == [("east", ([4], [[5, 6]])), ("west", ([4, 9], [[3, 4], [1.5, 2]]))]


@pytest.mark.parametrize("column", ["view", "cam_no"])
def test_the_camera_column_is_named_as_for_detections(column, tmp_path):
    assert read(tmp_path, "points.csv", f"frame,{column},x,y\n4,west,3,4\n") == {"west": ([4], [[3, 4]])}


def test_an_image_whose_number_is_too_long_is_refused_by_line(tmp_path):
    with pytest.raises(ValueError, match=r"line 2: .* 18 digits"):
        read(tmp_path, "points.csv", f"frame,camera,x,y\n{10**19}.jpg,west,3,4\n")


def test_a_json_file_for_each_camera(tmp_path):
    tracks = read(tmp_path, "Cam1.json", '{"cam1_0012.jpg": [1, 2.5], "cam1_0003": [3, 4], "cam1_0004.jpg": null}')
    assert tracks == {"Cam1": ([3, 12], [[3, 4], [1, 2.5]])}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "x1,y1,x2,y2\n1,2,3,4\n1,2,nan,4\n", "line 3: x2 must be a number, got 'nan'"),
        ("a.csv", "x1,y1,x2,y2\n1,,3,4\n", "line 2: y1 must be a number, got nothing"),
        ("a.csv", "x1,y1,x2,y2\n1,2,3,400\n", r"line 2: \[3.0, 400.0\] is not on an image of 99 x 99"),
        ("a.csv", "x1,y1,x2,y2\n", "no points"),
        ("a.csv", "1,2,3,4\n", "no header"),
        ("a.csv", "frame,camera,x,y\n1,A,1,2\n1,A,3,4\n", "line 3: camera A has frame 1 twice"),
        ("a.csv", "frame,camera,x,y\n1,,1,2\n", "line 2: the camera's name is missing"),
        ("a.json", "[[1, 2]]", "expected a map"),
        ("a.json", "{}", "got 0"),
        ("a.json", '{"1.jpg": [1, "two"]}', r"1.jpg: expected \[x, y\]"),
        ("a.json", '{"1.jpg": [1, NaN]}', r"1.jpg: expected \[x, y\]"),
        ("a.json", '{"a1.jpg": [1, 2], "b1.jpg": [1, 2]}', "b1.jpg: another image is frame 1"),
        ("a.json", '{"lamp.jpg": [1, 2]}', "must hold the frame's number"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read(tmp_path, name, text)


def test_files_of_one_name_are_named_after_their_folders(tmp_path):
    paths = [tmp_path / side / "lamp.json" for side in ("north", "south")]
    for path in paths:
        path.parent.mkdir()
        path.write_text('{"1": [1, 2]}')
    assert [track.name for track in read_tracks(paths)] == ["north", "south"]
    with pytest.raises(ValueError, match="given twice"):
        read_tracks([paths[0], paths[0]])
    with pytest.raises(FileNotFoundError, match="east: no such"):
        read_tracks([paths[0], tmp_path / "east"])


@pytest.mark.parametrize(
    ("frames", "pixels", "cause"),
    [([1, 1], np.ones((2, 2)), "twice"), ([0.5], [[1, 1]], "whole"), ([1], [[1, np.inf]], "not on any image")],
)
def test_a_bad_track(frames, pixels, cause):
    with pytest.raises(ValueError, match=cause):
        LampTrack("A", frames, pixels)


@pytest.mark.parametrize(
    ("lengths", "cause"),
    [
        ((254, 90), "in metres"),
        (([3, 1], 1.3), "above the lamp"),
        ((3, np.nan), "above the lamp"),
        ((np.nan, 1), "at least one"),
        ((3, 1, -5), "baseline"),
        ((3, 1, 5, 0), "tolerance"),
    ],
)
def test_bad_hand_measurements(lengths, cause):
    with pytest.raises(ValueError, match=cause):
        HandMeasurements(*lengths)
