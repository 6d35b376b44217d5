import pytest
from helpers import ENVIRONMENT

from mvgeo_plugin.reid.synthetic import write_veri


@pytest.fixture(scope="session")
def vans(tmp_path_factory):
    """Eight training and five test vans in VeRi's layout, with eight images each. Copy it before changing it."""
    root = tmp_path_factory.mktemp("vans")
    write_veri(root, train=8, test=5)
    return root


@pytest.fixture(autouse=True)
def relation_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(ENVIRONMENT, "XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/mvgeo_plugin/relations/v1"
