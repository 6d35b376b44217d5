"""The wheel and the sdist, and the set-up script."""

import shutil
import subprocess
import sys
import tarfile
from email import message_from_string
from zipfile import ZipFile

import pytest
import yaml
from helpers import REPOSITORY, run
from packaging.requirements import Requirement

from mvgeo_plugin.paths import shipped_configs


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, the wheel built from it, and that wheel's files."""
    folder = tmp_path_factory.mktemp("built")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "data", "work_dirs", "build", "*.egg-info")
    shutil.copytree(REPOSITORY, folder / "source", ignore=ignored)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, folder / "source")
    (sdist,), (wheel,) = folder.glob("*.tar.gz"), folder.glob("*.whl")
    ZipFile(wheel).extractall(folder / "site")
    return sdist, wheel, folder / "site"


def test_both_carry_configs_tools_and_the_index(built):
    sdist, wheel, site = built
    mim = site / "mvgeo_plugin/.mim"
    wanted = [*(f"configs/{name}" for name in shipped_configs()), "tools/train.py", "model-index.yml"]
    with tarfile.open(sdist) as archive:
        assert set(wanted) <= {name.partition("/")[2] for name in archive.getnames()}
    assert all((mim / name).is_file() for name in wanted + yaml.safe_load((mim / wanted[-1]).read_text())["Import"])
    assert ZipFile(wheel).getinfo("mvgeo_plugin/.mim/tools/dist_train.sh").external_attr >> 16 & 0o100


def test_no_requirement_can_move_torch_mmcv_or_numpy(built):
    (path,) = built[2].glob("*.dist-info/METADATA")
    metadata = message_from_string(path.read_text())
    requirements = {item.name: item for item in map(Requirement, metadata.get_all("Requires-Dist"))}
    assert not any(name.startswith(("mmcv", "opencv")) for name in requirements)
    assert not any(requirements[name].specifier for name in ("torch", "torchvision", "numpy"))
    assert {"mmdet", "mmdet3d", "mmpretrain"} <= set(metadata.get_all("Provides-Extra"))


def test_a_users_config_inherits_from_the_installed_package_and_trains_as_mim_calls_it(built, tmp_path):
    (tmp_path / "mine.py").write_text(
        '_base_ = [__import__("mvgeo_plugin").config_path("fisheye/demo.py")]\n'
        'found_in = __import__("mvgeo_plugin").config_path("fisheye/demo.py")'
    )
    train = built[2] / "mvgeo_plugin/.mim/tools/train.py"
    output = run(sys.executable, train, "mine.py", "--launcher", "none", cwd=tmp_path, PYTHONPATH=str(built[2]))
    assert str(built[2]) in output and (tmp_path / "work_dirs/mine/epoch_1.pth").is_file()


@pytest.mark.parametrize(("missing", "message"), [("compiler", "need a C++ compiler"), ("libGL", "libGL is missing")])
def test_the_set_up_names_what_is_missing_before_it_installs(missing, message, tmp_path):
    for name in ("tools", "requirements"):
        shutil.copytree(REPOSITORY / name, tmp_path / name)
    shutil.copy(REPOSITORY / "pyproject.toml", tmp_path)
    # It passes for Python, but has no libGL and can make no environment.
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\ncase "$*" in *libGL* | *venv*) exit 1 ;; esac\n')
    python.chmod(0o755)
    variables = {"PATH": "/usr/bin:/bin", "PYTHON": str(python), "CXX": "absent++" if missing == "compiler" else "sh"}
    done = subprocess.run([tmp_path / "tools/setup_env.sh", "full"], env=variables, capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr.splitlines()[0]
    assert not list(tmp_path.glob(".venv/lib"))
