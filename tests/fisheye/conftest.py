import numpy as np
import pytest

from mvgeo_plugin.fisheye.synthetic import write_classroom


@pytest.fixture(scope="session")
def classroom(tmp_path_factory):
    """Segments of five and seven instants in FRIDA's layout. Copy it before changing it."""
    root = tmp_path_factory.mktemp("classroom")
    write_classroom(root, (5, 7))
    return root


@pytest.fixture
def random():
    return np.random.default_rng(0)
