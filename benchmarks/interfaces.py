"""Each feature through each interface, on generated inputs of two sizes, with start-up and loading included.

    OMP_NUM_THREADS=1 python benchmarks/interfaces.py [--only mvot fisheye] [--profile DIR]

A command or a tool runs in a new process. A function runs in this one, for the second time.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.registry import INFERENCERS

from mvgeo_plugin import config_path
from mvgeo_plugin.cli.options import move_data_root

TOOLS = Path(__file__).parents[1] / "tools"
MVGEO = ("-m", "mvgeo_plugin.cli")
# A name, and the arguments of a new Python or a function.
Job = tuple[str, Sequence[Any] | Callable[[], object]]


def in_new_process(arguments: Sequence[Any], profile: Path | None = None) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    profiling = ("-m", "cProfile", "-o", profile) if profile else ()
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, [*profiling, *arguments])], stdout=log, stderr=log)
        peak, status = 0.0, Path(f"/proc/{process.pid}/status")
        # Not from getrusage, which would count the memory that this process had when it forked.
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                peak = int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
            time.sleep(0.02)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read()[-2000:])
        return time.perf_counter() - start, peak


def warm(function: Callable[[], object]) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        function()
        start = time.perf_counter()
        function()
        return time.perf_counter() - start


def model_jobs(name: str, root: Path, inputs: Sequence[Path]) -> Iterator[Job]:
    """Trains a demo's model for an epoch, then tests it and infers with it."""
    config, work = config_path(name), root.with_name(f"{root.name}_{Path(name).stem}")
    data, checkpoint = ("--data-root", root), work / "epoch_1.pth"
    once = ("--cfg-options", "train_cfg.max_epochs=1", "val_cfg=None", "val_dataloader=None", "val_evaluator=None")
    yield "tools/train.py", (TOOLS / "train.py", config, *data, "--work-dir", work, *once)
    yield "tools/test.py", (TOOLS / "test.py", config, checkpoint, *data, "--work-dir", work)
    yield (
        "mvgeo infer",
        (*MVGEO, "infer", config, *inputs, *data, "--checkpoint", checkpoint, "--out-dir", work / "out"),
    )
    loaded = Config.fromfile(config)
    move_data_root(loaded, str(root))
    yield "inferencer()", lambda: INFERENCERS.get(loaded.inferencer.type)(loaded, checkpoint)(inputs)


def mvot(root: Path, size: int) -> Iterator[Job]:
    from mvgeo_plugin.multiview.synthetic import write_scene

    write_scene(root, (*range(1000, 1000 + size), *range(5000, 5000 + size)))
    yield from model_jobs("mvot/demo.py", root, [])
    yield "mvgeo browse", (*MVGEO, "browse", "mvot/demo.py", "--data-root", root, "--output-dir", root / "seen")


def lidar(config: str, root: Path, size: int) -> Iterator[Job]:
    from mvgeo_plugin.lidar.synthetic import write_kitti

    write_kitti(root, {"train": range(1000, 1000 + size), "val": range(5000, 5000 + size)})
    yield from model_jobs(config, root, [scans := root / "training/velodyne_reduced"])
    if "cvcnet" not in config:
        yield "mvgeo occupancy", (*MVGEO, "occupancy", scans, "--plot", root / "occupancy.png")


def rptm(root: Path, size: int) -> Iterator[Job]:
    from mvgeo_plugin.reid.synthetic import write_veri

    write_veri(root, train=size, test=size)
    yield from model_jobs("rptm/demo.py", root, [root / "image_test", root / "image_query"])
    checkpoint = root.with_name(f"{root.name}_demo") / "epoch_1.pth"
    yield (
        "mvgeo sweep",
        (*MVGEO, "sweep", "rptm/demo.py", checkpoint, "--data-root", root, "--work-dir", root / "sweep"),
    )


def viewpoint(root: Path, size: int) -> Iterator[Job]:
    from mvgeo_plugin.kitti import score_results
    from mvgeo_plugin.viewpoint.synthetic import write_kitti

    write_kitti(root, {"train": range(1000, 1000 + size), "val": range(5000, 5000 + size)})
    yield from model_jobs("viewpoint/demo.py", root, [root / "training/image_2"])
    labels, results, names = root / "training/label_2", root / "results", [f"{5000 + n:06d}" for n in range(size)]
    results.mkdir()
    for name in names:
        lines = (labels / f"{name}.txt").read_text().splitlines()
        (results / f"{name}.txt").write_text("".join(f"{line} 0.9\n" for line in lines))
    yield "mvgeo refine", (*MVGEO, "refine", results, "--data-root", root, "--out-dir", root / "refined")
    yield "kitti.score_results()", partial(score_results, labels, results, names)


def fisheye(root: Path, size: int) -> Iterator[Job]:
    from mvgeo_plugin.fisheye.synthetic import level_rig, observe
    from mvgeo_plugin.geometry import save_cameras

    rig, random = level_rig([(2, 2, 3), (9, 3, 3), (5, 9, 3.2), (12, 10, 3)]), np.random.default_rng(size)
    save_cameras(root / "cameras.json", rig)
    with (root / "detections.csv").open("w") as file:
        file.write("frame,camera,x,y,person\n")
        for frame in range(size):
            for camera, view in enumerate(zip(*observe(rig, random.uniform(0, 13, (15, 2)), random), strict=True), 1):
                file.writelines(f"{frame},{camera},{x:.1f},{y:.1f},{who}\n" for (x, y), who in zip(*view, strict=True))
    yield from model_jobs("fisheye/own_room.py", root, [root])


def lamp(root: Path, size: int) -> Iterator[Job]:
    from mvgeo_plugin.fisheye.calibration import HandMeasurements, calibrate
    from mvgeo_plugin.fisheye.calibration.synthetic import LampScene, ceiling_camera

    cameras = [ceiling_camera("A", (0, 0, 3), yaw=70), ceiling_camera("B", (6, 0, 3), yaw=200)]
    folders = LampScene(cameras, frames=size, seed=size).write(root)
    yield (
        "mvgeo calibrate",
        (*MVGEO, "calibrate", *folders, "--height", 3, "--lamp-height", 1.3, "--out-dir", root / "out"),
    )
    yield "calibrate()", partial(calibrate, folders, HandMeasurements(heights=3, lamp_height=1.3))


FEATURES: dict[str, tuple[Callable[[Path, int], Iterator[Job]], int, str]] = {
    "mvot": (mvot, 12, "frames"),
    "hcs": (partial(lidar, "hcs/demo.py"), 12, "scans"),
    "cvcnet": (partial(lidar, "hcs/cvcnet_demo.py"), 12, "scans"),
    "rptm": (rptm, 12, "identities"),
    "viewpoint": (viewpoint, 64, "images"),
    "fisheye": (fisheye, 1000, "instants"),
    "lamp": (lamp, 60, "frames"),
}


def start_up() -> None:
    rivals = {
        "import torch, mmengine.runner": ("-c", "import torch, mmengine.runner"),
        "import mvgeo_plugin": ("-c", "import mvgeo_plugin"),
        "mvgeo --help": (*MVGEO, "--help"),
    }
    rounds = [[in_new_process(arguments)[0] for arguments in rivals.values()] for _ in range(7)]
    times = [median(column) for column in zip(*rounds, strict=True)]
    for name, seconds in zip(rivals, times, strict=True):
        print(f"| `{name}` | {seconds:.2f} s | {seconds / times[0]:.2f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=["start", *FEATURES], default=["start", *FEATURES])
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--profile", type=Path, help="write each command's cProfile file here, which slows it")
    args = parser.parse_args()
    for feature in args.only:
        if feature == "start":
            start_up()
            continue
        (jobs, size, unit), rows = FEATURES[feature], dict[str, list[str]]()
        for scale in args.scales:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["XDG_CACHE_HOME"] = folder
                for name, job in jobs(Path(folder, "data"), size * scale):
                    profile = args.profile and args.profile / f"{feature}_{name.split('/')[-1].split()[-1]}_{scale}"
                    cell = (
                        f"{warm(job):.2f} s"
                        if callable(job)
                        else "{:.1f} s, {:.0f} MB".format(*in_new_process(job, profile))
                    )
                    rows.setdefault(name, []).append(cell)
        for name, cells in rows.items():
            print(f"| {feature}, {size} {unit} | `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
