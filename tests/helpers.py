import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import DATASETS

from mvgeo_plugin import config_path
from mvgeo_plugin.cli import main
from mvgeo_plugin.cli.options import move_data_root

REPOSITORY = Path(__file__).parents[1]
ENVIRONMENT = {**os.environ, "PYTHON": sys.executable, "OMP_NUM_THREADS": "1"}


def run(*command, cwd=None, **environment):
    """Runs a command to its end, and returns its output."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**ENVIRONMENT, **environment},
        text=True,
        capture_output=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def mvgeo(*arguments):
    main(list(map(str, arguments)))


def load_config(name, data_root=None):
    config = Config.fromfile(config_path(name))
    if data_root:
        move_data_root(config, str(data_root))
    return config


def describe_as_own_rig(root, folder, **changes):
    """Writes a scene file and a CSV in `folder` for a dataset in Terrace's layout, and returns the scene file."""
    rows = ["frame,x,y"]
    for path in sorted((root / "annotations_positions").iterdir()):
        ids = [person["positionID"] for person in json.loads(path.read_text())]
        rows += [f"{path.stem},{250 * (i % 30) - 375},{250 * (i // 30) - 1375}" for i in ids] or [f"{path.stem},,"]
    (folder / "positions.csv").write_text("\n".join(rows))
    cameras = [
        {
            "images": f"{root}/Image_subsets/C{k}",
            "calibration": [f"{root}/calibrations/{part}insic/{part}_Camera{k}.xml" for part in ("intr", "extr")],
        }
        for k in (1, 2, 3, 4)
    ]
    scene = {
        "version": 1,
        "unit": "mm",
        "area": {"x": [-500, 7000], "y": [-1500, 9500]},
        "cameras": cameras,
        "positions": "positions.csv",
        "splits": {"train": [0, 2189], "val": [2190, 2515], "test": [2516, 9999]},
    }
    (folder / "scene.yaml").write_text(yaml.safe_dump(scene | changes))
    return folder / "scene.yaml"


@contextmanager
def editing(scene_file):
    scene = yaml.safe_load(scene_file.read_text())
    yield scene
    scene_file.write_text(yaml.safe_dump(scene))


def first_batch(config, indices=(0,)):
    dataset = DATASETS.build(config.train_dataloader.dataset)
    return pseudo_collate([dataset[index] for index in indices])


def scores_in(work_dir):
    """What tools/test.py has stored there, without the timings."""
    (path,) = Path(work_dir).glob("*/[0-9]*.json")
    return {name: value for name, value in json.loads(path.read_text()).items() if "time" not in name}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])
