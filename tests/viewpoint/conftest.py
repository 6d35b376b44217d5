import pytest

from mvgeo_plugin.viewpoint.synthetic import write_kitti


@pytest.fixture(scope="session")
def roads(tmp_path_factory):
    """Three training drives of eight images, and one for validation. Copy it before changing it."""
    root = tmp_path_factory.mktemp("roads")
    write_kitti(root, {"train": range(24), "val": range(24, 32)})
    return root
