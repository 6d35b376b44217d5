import json
import tarfile

import numpy as np
import pytest
import shapely

from mvgeo_plugin import kitti
from mvgeo_plugin.kitti.curves import LEVELS, class_curves
from mvgeo_plugin.kitti.overlaps import overlapping_pairs
from mvgeo_plugin.kitti.scores import OVERLAPS

CAR = "Car 0 0 0.1 100 100 200 160 1.5 1.6 4 2 1.7 20 0.2"


@pytest.fixture(scope="module")
def val(real_data):
    root = real_data / "kitti"
    frames = kitti.read_frame_list(root / "ImageSets/val.txt")
    return root, frames, kitti.read_objects([root / f"training/label_2/{frame}.txt" for frame in frames])


def unpack(val, name, folder):
    root, frames, _ = val
    with tarfile.open(root / "results" / name / "data.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    results = next(folder.rglob("*.txt")).parent
    return results, kitti.read_objects([results / f"{frame}.txt" for frame in frames], scored=True)


@pytest.mark.parametrize("name", ["monodle", "pointrcnn_3class", "frustum_no_alpha"])
def test_every_value_of_the_official_devkit(val, name, tmp_path):
    (root, frames, truth), (results, found) = val, unpack(val, name, tmp_path)
    scores, checked = kitti.score_results(root / "training/label_2", results, frames), set()
    for kind, measures in json.loads((root / "results/reference_val.json").read_text())[name].items():
        curves = class_curves(truth, found, kind, "AP", OVERLAPS[kind][0], LEVELS)
        for measure, levels in measures.items():
            for level, expected in levels.items():
                np.testing.assert_allclose(curves[level][measure == "aos"], expected["curve"], atol=1e-6)
                for points in (11, 40):
                    key = f"{kind}/{measure.upper()}{points}/{level}"
                    assert scores[key] == pytest.approx(expected[f"r{points}"], abs=1e-4)
                    checked.add(key)
    assert checked == {key for key in scores if "/A" in key}


def footprint(values):
    """From the devkit's formula for the corners."""
    _, width, length, x, _, z, rotation = values[7:14]
    corners = [(a * length / 2, b * width / 2) for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
    cos, sin = np.cos(rotation), np.sin(rotation)
    return shapely.Polygon([(x + cos * a + sin * b, z - sin * a + cos * b) for a, b in corners])


def test_overlaps_of_real_boxes_equal_shapelys(val, tmp_path):
    truth, found = val[2], unpack(val, "pointrcnn_3class", tmp_path)[1]
    truth = truth[(truth.frames < 100) & ~truth.named("DontCare")]
    (pairs, bev), (_, volume) = (overlapping_pairs(truth, found, measure, -1) for measure in ("BEV", "3D"))
    assert (volume > 0.5).sum() > 200
    for ours, theirs, *ratios in zip(truth.values[pairs[0]], found.values[pairs[1]], bev, volume, strict=True):
        first, second = footprint(ours), footprint(theirs)
        area = first.intersection(second).area
        shared = area * max(0, min(ours[11], theirs[11]) - max(ours[11] - ours[7], theirs[11] - theirs[7]))
        expected = area / first.union(second).area, shared / (first.area * ours[7] + second.area * theirs[7] - shared)
        assert ratios == pytest.approx(expected, abs=1e-9)


def write(folder, frames):
    folder.mkdir()
    for index, text in enumerate(frames):
        (folder / f"{index:06d}.txt").write_bytes(text.encode())
    return folder


def test_a_shifted_box_counts_in_the_image_and_at_the_loose_overlap_only(tmp_path):
    labels = write(tmp_path / "labels", [CAR] * 50 + [""])
    shifted = CAR.replace(" 2 1.7", " 2.8 1.7").replace("Car", "\ufeffcar") + " 0.9 \r\n\r\n"
    scores = kitti.score_results(labels, write(tmp_path / "results", [shifted] * 50 + [""]))
    assert [
        scores[f"Car/{key}/easy"] for key in ("AP40", "AOS11", "BEV40@0.5", "3D40@0.5", "BEV40", "3D11")
    ] == pytest.approx([100] * 4 + [0] * 2)
    assert not any(key.startswith("Pedestrian") for key in scores)


def test_no_detections_give_no_keys_unless_a_class_is_asked_for(tmp_path):
    labels, results = write(tmp_path / "labels", [CAR]), write(tmp_path / "results", [""])
    assert kitti.score_results(labels, results, [0]) == {}
    truth, found = kitti.read_objects(labels / "000000.txt"), kitti.read_objects(results / "000000.txt")
    assert set(kitti.score_objects(truth, found, ["Car"]).values()) == {0}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (CAR, "line 2: expected a type, 14 numbers and a score"),
        (f"{CAR} nan", "line 2: 'nan' is not a finite"),
        (f"{CAR} 0,9", "line 2: '0,9' is not a finite"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(ValueError, match=rf"000001\.txt, {cause}"):
        kitti.score_results(write(tmp_path / "labels", [CAR] * 2), write(tmp_path / "results", ["", f"\n{line}"]))


def test_a_missing_result_and_a_repeated_frame_are_errors(tmp_path):
    labels, results = write(tmp_path / "labels", [CAR] * 2), write(tmp_path / "results", [""])
    with pytest.raises(FileNotFoundError, match="000001"):
        kitti.score_results(labels, results, ["000000", "000001"])
    with pytest.raises(ValueError, match="given twice"):
        kitti.score_results(labels, results, ["000000", "0"])
