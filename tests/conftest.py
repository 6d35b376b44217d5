import os
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import describe_as_own_rig
from mmengine.registry import init_default_scope

from mvgeo_plugin.multiview.synthetic import write_scene


@pytest.fixture(autouse=True)
def repeatable():
    torch.manual_seed(0)
    np.random.seed(0)
    # A runner or a toolbox sets the scope for the whole process.
    init_default_scope("mmengine")


@pytest.fixture(params=["cpu", *(["cuda"] if torch.cuda.is_available() else [])])
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("MVGEO_TEST_DATA"):
        pytest.skip("MVGEO_TEST_DATA does not name a folder of real data; see docs/development.md")
    return Path(os.environ["MVGEO_TEST_DATA"])


@pytest.fixture(scope="session")
def small_scene(tmp_path_factory):
    """Eight training, three validation and five test frames in Terrace's layout. Copy it before changing it."""
    root = tmp_path_factory.mktemp("scene")
    write_scene(root, frames=(*range(8), *range(2200, 2203), *range(2600, 2605)))
    return root


@pytest.fixture
def scene_file(small_scene, tmp_path):
    return describe_as_own_rig(small_scene, tmp_path)
