import pytest

from mvgeo_plugin.lidar.synthetic import write_kitti


@pytest.fixture(scope="session")
def streets(tmp_path_factory):
    """Six training and three validation scans in KITTI's layout. Copy it before changing it."""
    root = tmp_path_factory.mktemp("streets")
    write_kitti(root, {"train": range(6), "val": range(6, 9)})
    return root
