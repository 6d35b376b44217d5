import tracemalloc

import cv2
import numpy as np
import pytest
import torch
from helpers import editing, load_config

from mvgeo_plugin.cli import main
from mvgeo_plugin.cli.options import build_runner
from mvgeo_plugin.multiview.inferencer import MultiViewInferencer
from mvgeo_plugin.multiview.positions_file import read_positions

FRAMES = range(2600, 2605)


@pytest.fixture(scope="module")
def trained(small_scene, tmp_path_factory):
    """A config file, its checkpoint, and the positions that testing finds."""
    folder, config = tmp_path_factory.mktemp("trained"), load_config("mvot/demo.py", small_scene)
    config.merge_from_dict({"model.cell_size": 0.25, "train_cfg.max_epochs": 15, "work_dir": str(folder)})
    config.test_evaluator.out_file = str(folder / "tested.csv")
    config.dump(folder / "config.py")
    runner = build_runner(config)
    runner.train()
    runner.test()
    tested = read_positions(folder / "tested.csv")
    assert sum(len(people.positions) for people in tested.values()) > 5
    return folder / "config.py", folder / "epoch_15.pth", tested


@pytest.fixture
def inferencer(trained):
    return MultiViewInferencer(*trained[:2])


def write_videos(small_scene, folder, lengths=(5, 5, 5, 5), rates=(25, 25, 25, 25)):
    paths = [folder / f"camera {k}.avi" for k in range(4)]
    for k, (path, length, rate) in enumerate(zip(paths, lengths, rates, strict=True)):
        images = [cv2.imread(str(small_scene / f"Image_subsets/C{k + 1}/{frame}.jpg")) for frame in FRAMES]
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"HFYU"), rate, (360, 288))
        for index in range(length):
            writer.write(images[index % 5])
        writer.release()
    return paths


def test_the_command_on_an_own_rig_finds_what_testing_finds(trained, scene_file, tmp_path):
    config, checkpoint, tested = trained
    main(["infer", str(config), "--checkpoint", str(checkpoint), str(scene_file), "--out-dir", str(tmp_path / "out")])
    found = read_positions(tmp_path / "out/detections.csv")
    assert len(found) == len(list(tmp_path.glob("out/pictures/*.jpg"))) == 16
    for frame in FRAMES:
        np.testing.assert_array_equal(found[frame].positions, tested[frame].positions)


def test_lossless_videos_give_what_their_images_give(inferencer, trained, small_scene, tmp_path):
    predictions = inferencer(write_videos(small_scene, tmp_path))["predictions"]
    assert [prediction["frame"] for prediction in predictions] == [0, 1, 2, 3, 4]
    for prediction, frame in zip(predictions, FRAMES, strict=True):
        np.testing.assert_allclose(np.reshape(prediction["positions"], (-1, 2)), trained[2][frame].positions, atol=1e-4)


def test_a_camera_may_be_absent_or_end_early(inferencer, small_scene, tmp_path):
    videos = write_videos(small_scene, tmp_path, lengths=(5, 5, 2, 5))
    last = inferencer([videos[0], "-", *videos[2:]])["predictions"][4]
    images = [
        cv2.imread(str(small_scene / f"Image_subsets/C{k}/2604.jpg")) if k in (1, 4) else None for k in (1, 2, 3, 4)
    ]
    sample = inferencer.predict_frame(inferencer.read_scene(), images)
    assert sample.camera_ids == [0, 3] and sample.pred_instances.positions.tolist() == last["positions"]


def test_smaller_images_are_scaled_to_the_size_of_the_scenes_own(inferencer, scene_file, small_scene):
    images = [cv2.imread(str(small_scene / f"Image_subsets/C{k}/2600.jpg")) for k in (1, 2, 3, 4)]
    halved = [cv2.resize(image, (180, 144), interpolation=cv2.INTER_AREA) for image in images]
    scene = inferencer.read_scene(scene_file)
    torch.testing.assert_close(*(inferencer.predict_frame(scene, views).pred_map for views in (images, halved)))


def test_memory_does_not_grow_with_the_video(inferencer, small_scene, tmp_path):
    peaks = []
    for length in (10, 10, 100):
        videos = write_videos(small_scene, tmp_path, lengths=[length] * 4)
        tracemalloc.start()
        inferencer(videos, tmp_path / "out", picture_interval=9, keep_predictions=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Ninety more frames are 112 MB.
    assert peaks[2] < peaks[1] + 3e6


def test_a_scene_of_videos_without_labels_can_be_browsed(scene_file, small_scene, tmp_path, capsys):
    with editing(scene_file) as scene:
        del scene["positions"]
        for camera, video in zip(scene["cameras"], write_videos(small_scene, tmp_path), strict=True):
            camera.update(images="", video=video.name)
    main(["browse", str(scene_file), "--count", "3", "--output-dir", str(tmp_path / "out")])
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == ["000000", "000002", "000004"]
    assert "No contradiction" in capsys.readouterr().out


def test_mistakes_are_named(inferencer, trained, small_scene, tmp_path):
    videos = write_videos(small_scene, tmp_path, rates=(25, 25, 30, 25))
    with pytest.raises(ValueError, match="frame rates differ"):
        inferencer(videos)
    with pytest.raises(ValueError, match=r"each of the cameras Camera1, .*got 3"):
        inferencer(videos[:3])
    videos[2].write_text("no video")
    with pytest.raises(ValueError, match=r"2\.avi: not a video"):
        inferencer(videos)
    with pytest.raises(ValueError, match="name its checkpoint"):
        MultiViewInferencer(trained[0])
    torch.save({"state_dict": {}, "meta": print}, tmp_path / "bad.pth")
    with pytest.raises(ValueError, match="carries code"):
        MultiViewInferencer(trained[0], tmp_path / "bad.pth")
