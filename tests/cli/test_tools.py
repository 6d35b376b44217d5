"""The scripts in tools/, run as a user runs them."""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
import torch
from helpers import ENVIRONMENT, REPOSITORY, free_port, run, scores_in
from mmengine.config import Config

from mvgeo_plugin import config_path
from mvgeo_plugin.cli import main
from mvgeo_plugin.cli.options import move_data_root

TOOLS = REPOSITORY / "tools"
DEMO = config_path("mvot/demo.py")
QUICK = ["--cfg-options", "model.cell_size=0.25", "model.head.warmup_steps=40", "train_cfg.max_epochs=8"]


def options(scene, work_dir, *more):
    return ["--data-root", str(scene), "--work-dir", str(work_dir), *QUICK, *more]


@pytest.fixture(scope="module")
def checkpoint(small_scene, tmp_path_factory):
    """Trained on two ranks."""
    work_dir = tmp_path_factory.mktemp("ranks")
    run(
        TOOLS / "dist_train.sh",
        DEMO,
        2,
        *options(small_scene, work_dir, "train_cfg.max_epochs=20"),
        cwd=work_dir,
        PORT=free_port(),
    )
    return work_dir / "epoch_20.pth"


def test_one_and_two_ranks_give_the_same_scores(checkpoint, small_scene, tmp_path):
    run(sys.executable, TOOLS / "test.py", DEMO, checkpoint, *options(small_scene, tmp_path / "one"))
    pictures = tmp_path / "pictures"
    arguments = ["--show-dir", pictures, *options(small_scene, tmp_path / "two")]
    run(TOOLS / "dist_test.sh", DEMO, checkpoint, 2, *arguments, cwd=tmp_path, PORT=free_port())
    scores = scores_in(tmp_path / "one")
    assert scores["ground/recall@0.5m"] > 0 and scores == scores_in(tmp_path / "two")
    assert [cv2.imread(str(path)).shape[0] for path in pictures.iterdir()] == [768] * 5


def test_slurm_scripts_with_a_stand_in_for_srun(checkpoint, small_scene, tmp_path):
    srun = tmp_path / "srun"
    srun.write_text(
        '#!/bin/bash\necho "srun $*"\nwhile [[ $1 == --* ]]; do shift; done\n'
        'SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_LOCALID=0 SLURM_NODELIST=localhost exec "$@"\n'
    )
    srun.chmod(0o755)
    cluster = dict(PATH=f"{tmp_path}:{ENVIRONMENT['PATH']}", GPUS="1", MASTER_ADDR="127.0.0.1", MASTER_PORT=free_port())
    data = ["--data-root", small_scene, *QUICK]
    output = run(
        TOOLS / "slurm_train.sh",
        "batch",
        "job",
        DEMO,
        tmp_path / "train",
        *data,
        "train_cfg.max_epochs=2",
        cwd=tmp_path,
        **cluster,
    )
    assert "--partition=batch --job-name=job --ntasks=1" in output and (tmp_path / "train/epoch_2.pth").is_file()
    run(
        TOOLS / "slurm_test.sh",
        "batch",
        "job",
        DEMO,
        checkpoint,
        *options(small_scene, tmp_path / "test"),
        cwd=tmp_path,
        **cluster,
    )
    assert scores_in(tmp_path / "test")["ground/recall@0.5m"] > 0


def test_a_run_killed_in_mid_epoch_resumes_to_the_same_weights(small_scene, tmp_path):
    def command(name):
        return [
            sys.executable,
            str(TOOLS / "train.py"),
            DEMO,
            "--resume",
            *options(small_scene, tmp_path / name, "default_hooks.logger.interval=1"),
        ]

    with subprocess.Popen(
        command("killed"), env={**ENVIRONMENT, "PYTHONUNBUFFERED": "1"}, stdout=subprocess.PIPE, text=True
    ) as process:
        assert any(re.search(r"Epoch\(train\) +\[3\]\[3/8\]", line) for line in process.stdout)
        process.kill()
    assert not (tmp_path / "killed/epoch_8.pth").exists()
    assert re.search(r"resumed epoch: [2-7],", run(*command("killed")))
    run(*command("whole"))
    weights = [
        torch.load(tmp_path / name / "epoch_8.pth", weights_only=True)["state_dict"] for name in ("killed", "whole")
    ]
    if not torch.cuda.is_available():  # A GPU's sums differ from run to run.
        torch.testing.assert_close(*weights)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "no_such.py"], "No config file no_such.py"),
        (["train", "mvot/terrace_cpu.py", "--data-root", "nowhere"], "Point --data-root at Terrace"),
        (["test", "mvot/demo.py"], "name its checkpoint"),
        (["test", "mvot/demo.py", "--work-dir", "here", "absent.pth"], "absent.pth"),
        (["train", "mvot/demo.py", "--cfg-options", "model.head.type=GroundMSEHead"], "needs `_delete_=True`"),
        (["train", "mvot/demo.py", "--cfg-options", "model.head.type=MVOTHed"], "MVOTHed is not in"),
    ],
)
def test_mistakes_end_in_one_message(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=cause):
        main(arguments)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_amp_on_a_cpu_says_what_to_do():
    with pytest.raises(SystemExit, match="--amp needs a GPU"):
        main(["train", DEMO, "--amp"])


def test_the_rate_follows_the_optimizer_and_the_batch(small_scene, tmp_path):
    more = [
        "optim_wrapper.optimizer.lr=0.001",
        "train_dataloader.batch_size=2",
        "default_hooks.checkpoint.save_best=auto",
    ]
    main(["train", DEMO, "--auto-scale-lr", *options(small_scene, tmp_path, *more, "train_cfg.max_epochs=2")])
    (group,) = torch.load(tmp_path / "epoch_2.pth", weights_only=True)["optimizer"]["param_groups"]
    assert group["max_lr"] == 0.002 and list(tmp_path.glob("best_ground_moda*"))
    with pytest.raises(SystemExit, match="a cycle of 8 steps, and this run has 64"):
        main(["train", DEMO, "--resume", *options(small_scene, tmp_path)])
    with pytest.raises(SystemExit, match=r"does not fit.*trained_as_focal"):
        focal = ["model.head._delete_=True", "model.head.type=GroundFocalHead", "model.head.in_channels=32"]
        main(["test", DEMO, str(tmp_path / "epoch_2.pth"), "--work-dir", str(tmp_path), "--cfg-options", *focal])


def test_data_root_moves_paths_that_a_stock_config_built_from_it():
    config = Config(dict(data_root="data/coco/", val_evaluator=[dict(ann_file="data/coco/a.json", other="data/cocoa")]))
    move_data_root(config, "/sets/coco")
    assert config.val_evaluator == [dict(ann_file="/sets/coco/a.json", other="data/cocoa")]


def test_no_thread_of_the_ranks_outlives_a_command(small_scene, tmp_path):
    script = (
        "import sys, pathlib, mvgeo_plugin.cli; mvgeo_plugin.cli.main(sys.argv[1:]); "
        "print('threads:', *(path.read_text() for path in pathlib.Path('/proc/self/task').glob('*/comm')))"
    )
    arguments = ["train", DEMO, "--launcher", "pytorch", *options(small_scene, tmp_path, "train_cfg.max_epochs=1")]
    rank = dict(RANK="0", WORLD_SIZE="1", LOCAL_RANK="0", MASTER_ADDR="127.0.0.1", MASTER_PORT=free_port())
    threads = run(sys.executable, "-c", script, *arguments, **rank).split("threads:")[1]
    assert "python" in threads and "gloo" not in threads


def test_two_configs_of_one_name_keep_their_own_checkpoints(small_scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("mine", "yours", "mine"):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "net.py").write_text(f"_base_ = [{DEMO!r}]\nowner = {folder!r}")
        main(["train", f"{folder}/net.py", "--data-root", str(small_scene), *QUICK, "train_cfg.max_epochs=1"])
    stored = {path.parent.name: torch.load(path)["meta"]["cfg"] for path in Path().glob("work_dirs/*/epoch_1.pth")}
    assert stored.keys() == {"net", "net_yours"} and "'mine'" in stored["net"] and "'yours'" in stored["net_yours"]
