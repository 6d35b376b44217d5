import os
import pickle

import numpy as np
import pytest
import torch
from helpers import load_config
from mmengine.logging import HistoryBuffer
from mmengine.registry import PARAM_SCHEDULERS

from mvgeo_plugin.cli import main
from mvgeo_plugin.cli.options import build_runner
from mvgeo_plugin.engine.checkpoints import _load_restricted, latest_checkpoint, read_checkpoint

SCHEDULERS = {
    "ConstantLR": {},
    "CosineAnnealingLR": dict(T_max=9),
    "CosineRestartLR": dict(periods=[9], eta_min=0),
    "ExponentialLR": dict(gamma=0.9),
    "LinearLR": {},
    "MultiStepLR": dict(milestones=[2]),
    "OneCycleLR": dict(eta_max=1, total_steps=9),
    "PolyLR": {},
    "ReduceOnPlateauLR": {},
    "StepLR": dict(step_size=2),
    "CosineAnnealingMomentum": dict(T_max=9),
}


class Calls:
    """Pickles as a call."""

    def __init__(self, function, *arguments):
        self.call = (function, arguments)

    def __reduce__(self):
        return self.call


def round_trip(value, tmp_path):
    torch.save(value, tmp_path / "value.pth")
    return read_checkpoint(tmp_path / "value.pth")


@pytest.mark.parametrize("name", SCHEDULERS)
def test_scheduler_states_load_with_weights_only(name, tmp_path):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0.1, momentum=0.9)
    state = PARAM_SCHEDULERS.build(dict(type=name, optimizer=optimizer, **SCHEDULERS[name])).state_dict()
    assert round_trip(state, tmp_path).keys() == state.keys()


def test_logs_and_arrays_load_with_weights_only(tmp_path):
    history, scalar = round_trip([HistoryBuffer([1.0, 3.0], [1, 1]), np.float32(2)], tmp_path)
    assert history.mean() == scalar == 2


def test_getattr_reaches_nothing_else(tmp_path):
    with pytest.raises(ValueError, match="carries code"):
        round_trip(Calls(getattr, HistoryBuffer, "__init__"), tmp_path)


@pytest.mark.parametrize("zipped", [True, False])
def test_the_loader_for_an_older_torch_takes_data_and_no_code(zipped, tmp_path):
    path, marker = tmp_path / "value.pth", tmp_path / "ran"
    torch.save([torch.ones(2), HistoryBuffer([1.0, 3.0], [1, 1])], path, _use_new_zipfile_serialization=zipped)
    weights, history = _load_restricted(path)
    assert weights.sum() == history.mean() == 2
    for call in (Calls(os.mkdir, str(marker)), Calls(getattr, HistoryBuffer, "__init__")):
        torch.save(call, path, _use_new_zipfile_serialization=zipped)
        with pytest.raises(pickle.UnpicklingError):
            _load_restricted(path)
    assert not marker.exists()


@pytest.mark.parametrize("command", ["test", "resume", "resume with config text"])
def test_a_checkpoint_that_carries_code_is_refused(command, small_scene, tmp_path):
    marker, path = tmp_path / "ran", tmp_path / "bad.pth"
    meta = {"epoch": 0, "iter": 0}
    meta |= {"config": f"open({str(marker)!r}, 'w')"} if "text" in command else {"x": Calls(os.mkdir, str(marker))}
    torch.save({"state_dict": {}, "meta": meta}, path)
    arguments = ["test", "mvot/demo.py", path] if command == "test" else ["train", "mvot/demo.py", "--resume", path]
    with pytest.raises(SystemExit, match=r"bad\.pth is refused: it carries code"):
        main([*map(str, arguments), "--data-root", str(small_scene), "--work-dir", str(tmp_path)])
    assert not marker.exists()


@pytest.mark.parametrize(("cut", "cause"), [(None, "does not fit this config"), (200, "damaged")])
def test_a_wrong_or_cut_checkpoint_is_refused(cut, cause, small_scene, tmp_path):
    path = tmp_path / "other.pth"
    torch.save({"state_dict": {"weight": torch.zeros(99)}}, path)
    path.write_bytes(path.read_bytes()[:cut])
    with pytest.raises(SystemExit, match=cause):
        main(["test", "mvot/demo.py", str(path), "--data-root", str(small_scene), "--work-dir", str(tmp_path)])


def test_a_failed_save_keeps_the_old_file(small_scene, tmp_path, monkeypatch):
    config = load_config("mvot/demo.py", small_scene)
    config.work_dir = str(tmp_path)
    (tmp_path / "epoch_1.pth").write_text("old")

    def fill_the_disk(checkpoint, filename, **options):
        with open(filename, "w") as file:  # noqa: PTH123
            file.write("half")
        raise OSError("disk full")

    monkeypatch.setattr("mmengine.runner.runner.save_checkpoint", fill_the_disk)
    with pytest.raises(OSError, match="disk full"):
        build_runner(config).save_checkpoint(
            str(tmp_path), "epoch_1.pth", save_optimizer=False, save_param_scheduler=False
        )
    assert (tmp_path / "epoch_1.pth").read_text() == "old"


@pytest.mark.parametrize("pointer", ["", "/moved/away/epoch_2.pth"])
def test_the_latest_checkpoint_is_found_despite_a_bad_pointer(tmp_path, pointer):
    assert latest_checkpoint(tmp_path) is None
    (tmp_path / "epoch_2.pth").touch()
    (tmp_path / "last_checkpoint").write_text(pointer)
    assert latest_checkpoint(tmp_path) == tmp_path / "epoch_2.pth"
