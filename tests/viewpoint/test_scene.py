"""The scene models, and the command that applies them to result files."""

import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import mvgeo
from scipy.special import softmax
from scipy.stats import multivariate_normal
from torchvision.ops import box_iou

from mvgeo_plugin.geometry.angles import wrap
from mvgeo_plugin.kitti import read_objects
from mvgeo_plugin.kitti.folder import split_frames
from mvgeo_plugin.viewpoint.bins import elongation_of, viewpoint_of
from mvgeo_plugin.viewpoint.cues import descriptors
from mvgeo_plugin.viewpoint.density import KernelSums
from mvgeo_plugin.viewpoint.options import CHOICES, SceneOptions
from mvgeo_plugin.viewpoint.proposals import make_generator, match_proposals, project
from mvgeo_plugin.viewpoint.refinement import with_alphas
from mvgeo_plugin.viewpoint.scene import Scene, cross_fitted
from mvgeo_plugin.viewpoint.scores import viewpoint_scores
from mvgeo_plugin.viewpoint.sightings import FrameSet, as_objects

CARS = ["Car"]


@pytest.fixture(scope="module")
def rendered(roads):
    frames = FrameSet(roads, split_frames(roads, "train"))
    return frames.sightings(CARS), frames.sightings(CARS, frames.truth)


@pytest.mark.parametrize("bins", [2, 4, 8, 12, 36])
def test_an_elongation_merges_opposite_bins(bins):
    alphas = np.random.uniform(-7, 7, 500)
    assert (np.abs(wrap(alphas - 2 * np.pi * viewpoint_of(alphas, bins) / bins)) <= np.pi / bins).all()
    assert (elongation_of(alphas, bins) == viewpoint_of(alphas, bins) % (bins // 2)).all()


def test_kernel_sums_equal_a_sum_of_normals_without_the_own_drive():
    points, queries, groups = (
        50 + 2 * np.random.randn(200, 3),
        50 + 4 * np.random.randn(70, 3),
        np.random.randint(4, size=200),
    )
    drives, query_drives = np.random.randint(3, size=200), np.random.randint(5, size=70)
    logs = np.array([multivariate_normal(point).logpdf(queries) for point in points]).T
    expected = softmax(np.where(query_drives[:, None] == drives, -np.inf, logs), 1) @ np.eye(5)[groups]
    np.testing.assert_allclose(KernelSums(points, groups, 5, drives)(queries, query_drives), expected, atol=1e-4)


def test_the_descriptor_by_hand():
    assert descriptors(np.array([[0.0, 0, 10, 20]]), np.array([[5.0, 0, 25, 10, 0]])).tolist() == [[2, 0.5, 1, -0.25]]


@pytest.mark.parametrize("name", CHOICES["generator"][1:])
def test_a_box_takes_the_best_proposal_of_another_drive(rendered, name):
    truth, found = rendered
    generator = make_generator(name, truth, found, 8)
    boxes, alphas, drives = generator(truth.views[0])
    overlaps = box_iou(torch.tensor(truth.boxes), torch.tensor(boxes)).numpy() * (truth.drives[:, None] != drives)
    matched = match_proposals(generator, truth)
    reached = box_iou(torch.tensor(truth.boxes), torch.tensor(matched[:, :4])).diagonal()
    np.testing.assert_allclose(reached, overlaps.max(1), atol=1e-5)
    assert reached.max() < 0.999 and np.isin(matched[:, 4], alphas).all()


@pytest.mark.parametrize("generator", CHOICES["generator"])
@pytest.mark.parametrize(("fusion", "bins"), [("guarded", 8), ("published", 5), ("none", 2)])
def test_any_setting_takes_awkward_boxes(rendered, generator, fusion, bins):
    truth, found = rendered
    for known in (truth, truth[:1]):
        scene = Scene(known, found, SceneOptions(bins, generator, fusion))
        odd = replace(found[np.arange(4)], labels=np.array([0, 0, 0, 1]))
        odd.values[0, 2], odd.values[1, 3:7], odd.values[2, 3:7] = -10, (9000, 9000, 9050, 9050), (50, 50, 50, 50)
        estimates = scene(odd)
        assert (estimates.alphas[0], estimates.viewpoints[0]) == (-10, -1) and estimates.elongations[0] >= 0
        assert estimates.alphas[3] == odd.alphas[3] and estimates.scene_elongations[3] == -1
        assert np.isfinite(estimates.scene_confidences).all() and not len(scene(odd[:0]).alphas)
        # With no proposal that overlaps, or no evidence for a change, the detector's angle stands.
        if generator != "geometry" or fusion != "published":
            assert (estimates.alphas[1:3] == odd.alphas[1:3]).all()


def test_mppe_by_hand():
    boxes = np.array([[100.0 * index, 0, 100 * index + 50, 50] for index in range(5)])
    truth = as_objects(boxes, ["Car"] * 5, np.ones(5), np.array([0, 0, 0, np.pi / 2, -10]))
    # The last is a weaker duplicate.
    found = as_objects(
        boxes[[0, 1, 2, 3, 4, 0]], ["car"] * 6, np.linspace(1, 0.5, 6), np.array([0.3, np.pi, 1, 1.5, 0, 2])
    )
    scores = viewpoint_scores(truth, found, np.zeros(6, int), CARS, 8)
    found = [scores[f"Car/{task}_MPPE/all"] for task in ("viewpoint", "elongation", "scene_elongation")]
    assert found == pytest.approx([100 * (1 / 3 + 1) / 2, 100 * (2 / 3 + 1) / 2, 50])


@pytest.fixture(scope="module")
def kitti(real_data, tmp_path_factory):
    root = real_data / "kitti"
    names = split_frames(root, "val")

    def results(detector):
        with tarfile.open(root / "results" / detector / "data.tar.gz") as archive:
            archive.extractall(folder := tmp_path_factory.mktemp("results"), filter="data")
        return read_objects([folder / "data" / f"{name}.txt" for name in names], scored=True)

    return FrameSet(root, split_frames(root, "train")), FrameSet(root, names), results


def test_real_3d_boxes_project_onto_their_labels_and_no_drive_is_in_both_splits(kitti):
    train, val, _ = kitti
    cars = train.sightings(CARS)
    cars = cars[(cars.labels == 0) & (cars.values[:, 0] == 0) & (cars.views == np.median(cars.views, 0)).all(1)]
    boxes, alphas, rows = project(cars.values[:, 7:14], np.arange(len(cars)), cars.views[0])
    assert (
        np.median(np.abs(boxes - cars.boxes[rows])) < 1 and np.median(np.abs(wrap(alphas - cars.alphas[rows]))) < 0.01
    )
    assert len(rows) > 100 and not set(train.drives) & set(val.drives) and len(set(train.drives)) < 150


def refined_scores(kitti, found, options, classes=CARS):
    train, val, _ = kitti
    estimates = cross_fitted(train.sightings(classes), val.sightings(classes, found), options)
    sides = ((found, np.full(len(found), -1)), (with_alphas(found, estimates.alphas), estimates.scene_elongations))
    return [viewpoint_scores(val.truth, *side, classes, 8) for side in sides]


@pytest.mark.parametrize(
    ("generator", "least"), [("ground_plane", 53), ("history_3d", 55), ("history_2d", 55), ("geometry", 74)]
)
def test_elongation_of_real_cars(kitti, generator, least):
    _, after = refined_scores(kitti, kitti[1].truth, SceneOptions(generator=generator, fusion="none"))
    assert after["Car/scene_elongation_MPPE/all"] >= least


@pytest.mark.parametrize("detector", ["monodle", "pointrcnn_3class"])
def test_the_default_never_harms_a_strong_detector(kitti, detector):
    before, after = refined_scores(kitti, kitti[2](detector), SceneOptions(), ["Car", "Pedestrian", "Cyclist"])
    for name, value in before.items():
        assert after[name] >= value - (0.2 if "MPPE" in name else 0.05) or "AOS11" in name, name


@pytest.mark.parametrize("fusion", ["guarded", "published"])
def test_the_scene_helps_a_weak_detector(kitti, fusion):
    found = kitti[2]("monodle")
    noisy = found.alphas + np.random.normal(0, np.pi / 6, len(found)) + np.pi * (np.random.random(len(found)) < 0.2)
    before, after = refined_scores(
        kitti, with_alphas(found, wrap(viewpoint_of(noisy, 8) * np.pi / 4)), SceneOptions(fusion=fusion)
    )
    assert after["Car/viewpoint_MPPE/all"] >= before["Car/viewpoint_MPPE/all"] + 10


@pytest.fixture
def results(roads, tmp_path):
    """The labels of the validation drive with a score, in a copy of the folder without its images."""
    shutil.copytree(roads, tmp_path / "kitti", ignore=shutil.ignore_patterns("image_2"))
    for split in ("train", "val"):
        (tmp_path / split).mkdir()
        for name in split_frames(roads, split):
            lines = (roads / f"training/label_2/{name}.txt").read_text().splitlines()
            (tmp_path / split / f"{name}.txt").write_text("".join(f"{line} 0.123456789 \r\n\r\n" for line in lines))
    (tmp_path / "val/000031.txt").write_text("")
    return tmp_path / "val", "--data-root", tmp_path / "kitti", "--out-dir", tmp_path / "out"


def test_the_command_changes_alphas_alone(results, tmp_path, capsys):
    mvgeo("refine", *results, "--fusion", "published", "--held-out", tmp_path / "train")
    before, after = ((tmp_path / folder / "000024.txt").read_text().split() for folder in ("val", "out/data"))
    changed = {index % 16 for index, (old, new) in enumerate(zip(before, after, strict=True)) if old != new}
    assert (
        changed == {3} and abs(wrap(8 * float(after[3]))) < 1e-3 and "Car/viewpoint_MPPE/all" in capsys.readouterr().out
    )
    assert (tmp_path / "out/data/000031.txt").read_text() == "" and (tmp_path / "out/confusion_Car.png").is_file()
    assert (tmp_path / "out/viewpoints.csv").read_text().splitlines()[1].startswith("000024,1,")


def test_the_command_mixes_no_runs_and_names_an_unknown_class(results, tmp_path):
    with pytest.raises(SystemExit, match="No result is a Kar"):
        mvgeo("refine", *results, "--classes", "Car", "Kar")
    mvgeo("refine", *results)
    with pytest.raises(SystemExit, match="holds other frames"):
        mvgeo("refine", tmp_path / "train", *results[1:])


@pytest.mark.parametrize(
    "options", [SceneOptions(fusion="published"), SceneOptions(generator="hypotheses")], ids=["fusion", "history"]
)
def test_without_detections_the_angles_stand(rendered, options):
    truth, found = rendered
    assert (Scene(truth, found[:0], options)(found).alphas == found.alphas).all()


def test_the_command_gives_a_detector_without_alphas_an_elongation(results, tmp_path, capsys):
    (tmp_path / "val/000024.txt").write_text("Car -1 -1 -10 100 40 160 90 -1 -1 -1 -1000 -1000 -1000 -10 0.9\n")
    mvgeo("refine", *results)
    _, _, viewpoint, elongation, scenes, _ = (tmp_path / "out/viewpoints.csv").read_text().splitlines()[1].split(",")
    assert viewpoint == "-1" and elongation == scenes != "-1" and "AOS" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("kitti/training/calib/000025.txt", None, r"calib/000025\.txt"),
        ("kitti/training/calib/000003.txt", "P2: 1 2 3", r"000003\.txt: expected a line `P2:`"),
        ("kitti/training/label_2/000002.txt", "\nCar 0 0 1.2", r"000002\.txt, line 2"),
        ("kitti/mapping/train_rand.txt", "1,2", "does not name a drive"),
    ],
)
def test_the_command_names_bad_files(results, tmp_path, path, text, cause):
    (tmp_path / path).unlink()
    if text:
        (tmp_path / path).write_text(text)
    with pytest.raises(SystemExit, match=cause):
        mvgeo("refine", *results)
