import re

import pytest
from helpers import mvgeo

from mvgeo_plugin import environment
from mvgeo_plugin.cli import doctor


def states(output):
    return dict(re.findall(r"^(multiview|fisheye|reid|viewpoint|lidar) +(ready|needs|cannot)", output, re.MULTILINE))


def hide(monkeypatch, *names):
    real = environment.find_spec
    for module in (doctor, environment):
        monkeypatch.setattr(module, "find_spec", lambda name: None if name in names else real(name))


def test_a_whole_stack_is_ready(capsys):
    mvgeo("doctor")
    output = capsys.readouterr().out
    assert list(states(output).values()) == ["ready"] * 5 and re.search(r"mmcv +2\.1\.0", output)


def test_an_absent_toolbox_is_no_fault(monkeypatch, capsys):
    hide(monkeypatch, "mmdet3d", "mmcv")
    mvgeo("doctor")
    output = capsys.readouterr().out
    assert states(output) == dict(multiview="ready", fisheye="ready", reid="needs", viewpoint="needs", lidar="needs")
    assert "'nuscenes-devkit>=1.2'" in output and "build_mmcv.sh" in output


@pytest.mark.parametrize(
    ("versions", "hidden", "cause", "fix", "stopped"),
    [
        ({"mmcv": "2.2.0"}, (), "refuse all but", "build_mmcv.sh", {"viewpoint", "lidar"}),
        ({"mmcv": None, "mmcv-lite": "2.1.0"}, (), "mmcv-lite has none", "uninstall -y mmcv", {"viewpoint", "lidar"}),
        ({}, ("pkg_resources",), "pkg_resources is missing", "'setuptools<80'", {"viewpoint", "lidar"}),
        ({"numpy": "2.2.0"}, (), "need NumPy 1", "'numpy<2'", {"lidar"}),
    ],
)
def test_each_trap_is_named_with_its_fix(versions, hidden, cause, fix, stopped, monkeypatch, capsys):
    real = doctor._version
    monkeypatch.setattr(doctor, "_version", lambda name: versions.get(name, real(name)))
    hide(monkeypatch, *hidden)
    if "mmcv-lite" in versions:
        monkeypatch.delattr("mmcv.ops.nms")
    with pytest.raises(SystemExit, match="1"):
        mvgeo("doctor")
    output = capsys.readouterr().out
    assert re.search(f"{cause}.*\n.*{fix}", output)
    assert {family for family, state in states(output).items() if state != "ready"} == stopped


def test_configs_are_found_by_any_unique_end_of_their_name(capsys):
    mvgeo("config")
    assert "mvot/ablations/m_ot.py\n" in capsys.readouterr().out
    mvgeo("config", "frida_cbd", "--cfg-options", "model.reject=True")
    assert re.search(r"distance='cbd'.*reject=True", capsys.readouterr().out, re.DOTALL)
    with pytest.raises(SystemExit, match=r"Did you mean fisheye/demo\.py or hcs/demo\.py"):
        mvgeo("config", "demo", "--path")
