import json
import os
import subprocess
import sys
from pathlib import Path

from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import DATASETS

from mvgeo_plugin import config_path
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


def load_config(name, data_root=None):
    config = Config.fromfile(config_path(name))
    if data_root:
        move_data_root(config, str(data_root))
    return config


def first_batch(config, indices=(0,)):
    dataset = DATASETS.build(config.train_dataloader.dataset)
    return pseudo_collate([dataset[index] for index in indices])


def scores_in(work_dir):
    """What tools/test.py has stored there, without the timings."""
    (path,) = Path(work_dir).glob("*/[0-9]*.json")
    return {name: value for name, value in json.loads(path.read_text()).items() if "time" not in name}
