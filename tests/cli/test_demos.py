"""What every demo promises: it survives a kill, and one seed gives one result."""

import os
import re
import signal
import sys
from multiprocessing import get_context
from pathlib import Path

import pytest
import torch
from helpers import mvgeo, run

from mvgeo_plugin.cli.demo import DEMOS
from mvgeo_plugin.fisheye.synthetic import write_classroom
from mvgeo_plugin.lidar import synthetic as lidar
from mvgeo_plugin.multiview.synthetic import write_scene
from mvgeo_plugin.multiview.synthetic_overhead import write_overhead_scene
from mvgeo_plugin.reid.synthetic import write_veri
from mvgeo_plugin.viewpoint import synthetic as viewpoint

FRAMES = (0, 1, 2, 2200, 2600)
SMALL_DATA = {
    "mvot": lambda root: write_scene(root, FRAMES),
    "overhead": lambda root: write_overhead_scene(root, (0, 1, 2, 200, 220)),
    "hcs": lambda root: lidar.write_kitti(root, {"train": range(4), "val": range(4, 5)}),
    "cvcnet": lambda root: lidar.write_kitti(root, {"train": range(4), "val": range(4, 5)}),
    "rptm": lambda root: write_veri(root, train=8, test=3),
    "viewpoint": lambda root: viewpoint.write_kitti(root, {"train": range(0, 56, 4), "val": range(56, 58)}),
    "fisheye": lambda root: write_classroom(root, (3, 1)),
}
# Each demo's headline score, and the least that it may be.
FLOORS = {
    "mvot": ("moda@0.5m", 90),
    "overhead": ("moda@0.5m", 90),
    "hcs": ("BEV40@0.5/moderate", 70),
    "cvcnet": ("BEV40@0.5/moderate", 70),
    "rptm": ("mAP", 70),
    "viewpoint": ("AOS40/moderate", 50),
    "fisheye": ("QMS", 98),
}
# It runs in a fork of a process that has imported the toolboxes, which saves seconds each time.
DYING_RUN = """
import importlib, os, signal, torch
from mvgeo_plugin.cli import main
torch.set_num_threads(1)
module = importlib.import_module(owner)
write, calls = getattr(module, function), []

def write_half_and_die(*given, **options):
    write(*given, **options)
    calls.append(None)
    if len(calls) == 2:
        target = given[position]
        getattr(target, "flush", tuple)()
        path = getattr(target, "name", target)
        os.truncate(path, os.path.getsize(path) // 2)
        os.kill(os.getpid(), signal.SIGKILL)

setattr(module, function, write_half_and_die)
os.environ["XDG_CACHE_HOME"] = cache
main(arguments)
"""
CHECKPOINT = dict(owner="mmengine.runner.runner", function="save_checkpoint", position=1)
RELATIONS = dict(owner="numpy", function="save", position=0)


def die_while_writing(writer, *arguments):
    context = get_context("forkserver")
    context.set_forkserver_preload(["mvgeo_plugin.cli", "mmdet3d.models", "mmdet3d.datasets", "mmpretrain.models"])
    names = {**writer, "arguments": list(map(str, arguments)), "cache": os.environ["XDG_CACHE_HOME"]}
    process = context.Process(target=exec, args=(DYING_RUN, names))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


@pytest.mark.parametrize("name", DEMOS)
def test_a_kill_in_mid_write_costs_nothing_but_time(name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    SMALL_DATA[name](tmp_path / "data")
    options = ["train_cfg.max_epochs=2", "default_hooks.checkpoint.interval=1", "randomness.seed=3"]
    train = [
        "train",
        DEMOS[name],
        "--resume",
        "--data-root",
        tmp_path / "data",
        "--cfg-options",
        *options,
        "--work-dir",
    ]
    if name == "rptm":
        die_while_writing(RELATIONS, *train, tmp_path / "killed")
    die_while_writing(CHECKPOINT, *train, tmp_path / "killed")
    assert [path.name for path in tmp_path.glob("killed/*.pth")] == ["epoch_1.pth"]
    first = torch.load(tmp_path / "killed/epoch_1.pth")["state_dict"]
    mvgeo(*train, tmp_path / "killed")
    assert "resumed epoch: 1" in max(tmp_path.glob("killed/*/*.log")).read_text()
    assert torch.load(tmp_path / "killed/epoch_2.pth")["meta"]["epoch"] == 2
    mvgeo(*train, tmp_path / "whole")
    if not torch.cuda.is_available():  # A GPU's sums differ from run to run.
        torch.testing.assert_close(first, torch.load(tmp_path / "whole/epoch_1.pth")["state_dict"], equal_nan=True)


def test_half_rendered_data_is_rendered_again(tmp_path, capsys):
    (tmp_path / ".data.partial/Frames").mkdir(parents=True)
    (tmp_path / ".data.partial/cameras.json").write_text('{"form')
    mvgeo("demo", "fisheye", "--resume", "--work-dir", tmp_path)
    assert float(re.search(r"QMS +(\S+)\n", capsys.readouterr().out)[1]) > 98


@pytest.mark.slow
@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_reaches_its_score_offline_and_repeats_it(name, tmp_path):
    offline = dict(HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path))
    outputs = [
        run(sys.executable, "-m", "mvgeo_plugin.cli", "demo", name, "--work-dir", tmp_path / folder, **offline)
        for folder in ("first", "second")
    ]
    first, second = (re.findall(r"Epoch\(test\).*?\] +(.*?) +data_time", output)[-1] for output in outputs)
    print(name, first)
    score, floor = FLOORS[name]
    assert float(re.search(rf"{re.escape(score)}: (\S+)", first)[1]) >= floor
    assert first == second or torch.cuda.is_available()
    assert list(Path(tmp_path, "first/pictures").iterdir())
