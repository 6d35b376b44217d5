"""Runs every block of docs/mixing.md, with the toolboxes' own scripts and inference functions.

Generated data lies where the page expects the real data. A case's overrides shrink the model and the run, name a local
file for pretrained weights, and lift the score threshold, which nothing passes after so little training.
"""

import json
import pickle
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from helpers import ENVIRONMENT, REPOSITORY, load_config, run
from mmengine.config import Config

PAGE = (REPOSITORY / "docs/mixing.md").read_text()
CASES = set()
# An eighth of ResNet-18's width.
NARROW = {"model.backbone.depth": 18, "model.backbone.stem_channels": 8, "model.backbone.base_channels": 8}
LOCAL_WEIGHTS = {"model.backbone.init_cfg.checkpoint": "resnet.pth"}


def blocks_in(text):
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


INTRODUCTION, *_parts = re.split(r"^## (.*)\n", PAGE, flags=re.MULTILINE)
SECTIONS = {title: blocks_in(text) for title, text in zip(_parts[::2], _parts[1::2], strict=True)}


def case(title):
    CASES.add(title)
    return pytest.mark.parametrize("title", [title], ids=["page"])


def test_every_block_belongs_to_a_case():
    assert {title for title, blocks in SECTIONS.items() if blocks} == CASES
    # The introduction's one block sets $SITE. A fence of another style, or an indented one, would go unseen.
    assert len(re.findall("```|~~~", PAGE)) == 2 * (1 + sum(map(len, SECTIONS.values())))


@pytest.fixture(scope="module")
def site():
    ((_, script),) = blocks_in(INTRODUCTION)
    return run(
        "bash", "-ec", f'{script}echo "$SITE"', PATH=f"{Path(sys.executable).parent}:{ENVIRONMENT['PATH']}"
    ).strip()


@pytest.fixture(scope="module")
def server_of():
    with ExitStack() as servers:

        @cache
        def start(toolbox):
            command = [sys.executable, Path(__file__).with_name("stock_server.py"), toolbox]
            pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            return servers.enter_context(subprocess.Popen(command, env=ENVIRONMENT | {"HF_HUB_OFFLINE": "1"}, **pipes))

        yield start


def write_configs(folder, text, overrides):
    """Saves the page's config as it stands, and under its name one that inherits it.

    Gives that name, and the name of the last checkpoint before and after the overrides.
    """
    name = re.match(r"# (\w+\.py)\n", text)[1]
    (folder / f"page_{name}").write_text(text)
    sizes = {"train_cfg.max_epochs": 1, "default_hooks.logger.interval": 1, "randomness.seed": 0}
    for loader in ("train", "val", "test"):
        sizes |= {f"{loader}_dataloader.num_workers": 1, f"{loader}_dataloader.batch_size": 2}
    config = Config.fromfile(folder / f"page_{name}")
    on_page, overrides = f"epoch_{config.train_cfg.max_epochs}.pth", sizes | overrides
    # An override may reach into a pipeline, and a list is inherited only as a whole.
    config.merge_from_dict(overrides)
    changed = {key.partition(".")[0] for key in overrides}
    lines = [f"_base_ = ['page_{name}']", *(f"{key} = {config.to_dict()[key]!r}" for key in sorted(changed))]
    (folder / name).write_text("\n".join(lines))
    return name, on_page, f"epoch_{config.train_cfg.max_epochs}.pth"


@pytest.fixture
def execute(server_of, tmp_path):
    """Runs a script in `tmp_path`. Gives its output, the modules that it called, and its variables named in `keep`."""

    def execute(toolbox, command, keep=(), succeeds=True):
        server, job = server_of(toolbox), dict(folder=str(tmp_path), command=command, keep=keep)
        print(json.dumps(job), file=server.stdin, flush=True)
        code, output = server.stdout.readline(), (tmp_path / "output.txt").read_text()
        assert code == ("0\n" if succeeds else "1\n"), f"{command}\n{output[-6000:]}"
        return output, *(pickle.loads((tmp_path / "report.pkl").read_bytes()) if succeeds else (set(), {}))

    return execute


@pytest.fixture
def follow(title, site, execute, tmp_path):
    """Does what the section says, each command and each Python block in a process of its own."""

    def follow(overrides, modules, keep=()):
        """Every step must call all of `modules`. Gives what the commands logged, and the variables named in `keep`."""
        (_, config), *blocks = SECTIONS[title]
        (name, on_page, last), steps = write_configs(tmp_path, config, overrides), []
        checkpoint = f"work_dirs/{Path(name).stem}/{last}"
        for language, text in blocks:
            assert set(re.findall(r"\w+\.pth", text)) == {on_page}
            text = text.replace(on_page, last)
            if language == "python":
                (tmp_path / "example.py").write_text(text)
                steps.append(execute(re.search(r"from (mm\w+)", text)[1], ["example.py"], keep))
                continue
            assert language == "bash"
            for line in text.replace("\\\n", "").splitlines():
                toolbox = re.match(r"python \$SITE/(\w+)/\.mim/tools/(train|test)\.py ", line)[1]
                steps.append(execute(toolbox, shlex.split(line.replace("$SITE", shlex.quote(site)))[1:]))
        for number, (output, called, _) in enumerate(steps):
            assert modules <= called
            # MMEngine only warns of weights that it could not load. Pretrained ones need not all fit.
            assert not number or "do not match exactly" not in output

        def test_again(toolbox, *flags, succeeds=False):
            """The last line of the toolbox's test.py, given these flags."""
            command = [f"{site}/{toolbox}/.mim/tools/test.py", name, checkpoint, *flags]
            return execute(toolbox, command, succeeds=succeeds)[0].splitlines()[-1]

        return SimpleNamespace(
            test_again=test_again,
            losses=numbers_in(steps[0][0], "train"),
            scores=[scores for output, _, _ in steps if (scores := numbers_in(output, "test"))],
            weights=torch.load(tmp_path / checkpoint, weights_only=True)["state_dict"],
            **{name: value for _, _, variables in steps for name, value in variables.items()},
        )

    return follow


def numbers_in(output, loop):
    """Those of the loop's last line in the log."""
    lines = re.findall(rf"Epoch\({loop}\).*", output) or [""]
    return {name: float(value) for name, value in re.findall(r"(\S+): (-?\d+\.\d+|nan|inf)\s", lines[-1] + " ")}


def dumped_results(folder):
    return pickle.loads((folder / "results.pkl").read_bytes())


def write_image(path, size=(48, 64)):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), cv2.resize(np.random.randint(0, 256, (6, 8, 3), np.uint8), size[::-1]))


@pytest.fixture
def plain_resnet(tmp_path):
    """Stands in for torchvision's and timm's weights."""
    from mmpretrain.models import ResNet

    weights = ResNet(18, stem_channels=8, base_channels=8).state_dict()
    weights["layer1.0.bn1.weight"].uniform_(0.5, 1.5)
    torch.save(weights, tmp_path / "resnet.pth")
    return weights


def small_pillars(prefix):
    return {
        "model.data_preprocessor.grid.bins": (32, 32, 1),
        f"model.{prefix}backbone.layer_nums": [0, 0, 0],
        f"model.{prefix}neck.neck.out_channels": [4, 4, 4],
        f"model.{prefix}bbox_head.in_channels": 12,
        "train_dataloader.batch_size": 1,
        "train_dataloader.num_batch_per_epoch": 1,
    }


HCS = {"HCSDataPreprocessor", "HCSVoxelEncoder", "HCSPillarScatter", "CartesianNeck"}


@case("HCS in PointPillars")
def test_hcs_in_pointpillars(follow, tmp_path):
    from lidar_data import write_kitti_infos

    from mvgeo_plugin.lidar.synthetic import write_kitti

    write_kitti(tmp_path / "data/kitti", {"train": range(1), "val": range(1, 2)})
    write_kitti_infos(tmp_path / "data/kitti")
    overrides = small_pillars("") | {
        "model.data_preprocessor.voxel_layer.voxel_size": [0.64, 0.64, 4],
        "model.bbox_head.feat_channels": 12,
        "model.test_cfg.score_thr": 0,
    }
    done = follow(overrides, HCS | {"SECOND", "Anchor3DHead"}, keep=["boxes", "prediction"])
    assert 0 < done.losses["loss_bbox"] < np.inf and "kitti/Car/3D40/moderate" in done.scores[0]
    assert any("trained_on_HCSGrid" in name for name in done.weights)
    assert done.boxes.shape == (50, 7) and len(list(tmp_path.glob("work_dirs/*/*/pictures/000001.png"))) == 1
    np.testing.assert_allclose(done.prediction["bboxes_3d"], done.boxes, atol=1e-4)
    other_grid = "model.data_preprocessor.grid.bins=(64,64,1)"
    assert "is of another grid" in done.test_again("mmdet3d", "--cfg-options", other_grid)


@case("HCS in CenterPoint")
def test_hcs_in_centerpoint(follow, tmp_path):
    from lidar_data import write_nuscenes

    write_nuscenes(tmp_path / "data/nuscenes")
    cell = [1.6, 1.6, 8]
    overrides = small_pillars("pts_") | {
        "model.data_preprocessor.voxel_layer.voxel_size": cell,
        "model.pts_bbox_head.bbox_coder.voxel_size": cell[:2],
        "model.pts_bbox_head.bbox_coder.max_num": 10,
        "model.train_cfg.pts.voxel_size": cell,
        "model.train_cfg.pts.grid_size": [64, 64, 1],
        "model.pts_bbox_head.bbox_coder.score_threshold": 0,
        "model.test_cfg.pts.score_threshold": 0,
        "val_dataloader.dataset.metainfo.version": "v1.0-mini",
        "test_dataloader.dataset.metainfo.version": "v1.0-mini",
    }
    done = follow(overrides, HCS | {"SECOND", "CenterHead"}, keep=["boxes"])
    assert 0 < done.losses["task0.loss_heatmap"] < np.inf
    assert 0 <= done.scores[0]["metric/pred_instances_3d_NuScenes/NDS"] <= 1
    assert len(done.boxes) and done.boxes.shape[1] == 9 and done.boxes.isfinite().all()


IBN_SE = {"IBNSEResNet", "_InstanceBatchNorm", "Sigmoid"}


@case("IBN-SE in a classifier")
def test_ibn_se_in_a_classifier(follow, tmp_path):
    root = tmp_path / "data/imagenet"
    (root / "meta").mkdir(parents=True)
    for split in ("train", "val"):
        names = [f"ILSVRC2012_{split}_{number:08d}.JPEG" for number in (1, 2)]
        (root / f"meta/{split}.txt").write_text("".join(f"{name} {label}\n" for label, name in enumerate(names)))
        for name in names:
            write_image(root / split / name)
    # `get_model` builds the stock widths and test pipeline, so those stay.
    overrides = {"train_dataloader.dataset.pipeline.1.scale": 64, "default_hooks.checkpoint.save_optimizer": False}
    done = follow(overrides, IBN_SE, keep=["result", "named_result"])
    assert 0 < done.losses["loss"] < np.inf and "accuracy/top1" in done.scores[0]
    assert len(list((tmp_path / "pictures").iterdir())) == 2
    for result in (done.result, done.named_result):
        np.testing.assert_allclose(result["pred_scores"], dumped_results(tmp_path)[0]["pred_score"], 1e-3, 1e-9)


@case("RPTM in mmpretrain")
def test_rptm_in_mmpretrain(follow, plain_resnet, tmp_path):
    for folder, identities, cameras in [
        ("bounding_box_train", (1, 2), (1, 2)),
        ("query", (3, 4), (1,)),
        ("bounding_box_test", (3, 4), (1, 2)),
    ]:
        for name in (f"{identity:04d}_c{camera}s1_000001_00.jpg" for identity in identities for camera in cameras):
            write_image(tmp_path / "data/Market-1501" / folder / name, (128, 64))
    overrides = NARROW | {
        "model.backbone.pretrained": "resnet.pth",
        "model.head.in_channels": 64,
        "train_dataloader.batch_size": 8,
    }
    done = follow(overrides, IBN_SE, keep=["images", "embeddings"])
    assert 0 < done.losses["loss_triplet"] < np.inf
    assert len(list(tmp_path.glob("cache/mvgeo_plugin/relations/v1/*.npy"))) == 2
    assert done.scores[0]["reid/mAP"] > 0 and done.scores[0]["reid/reranked_mAP"] > 0
    assert len(list((tmp_path / "pictures").iterdir())) == len(done.images) == 2
    ranked = {sample["img_path"]: sample["embedding"] for sample in dumped_results(tmp_path)}
    torch.testing.assert_close(done.embeddings, torch.stack([ranked[path] for path in done.images]))
    # One step leaves the weights near those that it started from.
    torch.testing.assert_close(done.weights["backbone.conv1.weight"], plain_resnet["conv1.weight"], atol=0.03, rtol=0)
    assert "this model predicts embeddings" in done.test_again("mmpretrain", "--tta")


def small_images(size):
    steps = {"train": 2, "val": 1, "test": 1}
    return {f"{loader}_dataloader.dataset.pipeline.{step}.scale": size for loader, step in steps.items()}


SMALL_FPN = NARROW | LOCAL_WEIGHTS | {"model.neck.in_channels": [8, 16, 32, 64], "model.neck.out_channels": 8}


@case("IBN-SE in Faster R-CNN")
def test_ibn_se_in_faster_rcnn(follow, plain_resnet, tmp_path):
    from mmdet.datasets import CocoDataset

    root, name = tmp_path / "data/coco", "000000000139.jpg"
    labels = dict(
        info={},
        images=[dict(id=139, file_name=name, height=48, width=64)],
        annotations=[dict(id=1, image_id=139, category_id=0, bbox=[8, 8, 40, 32], area=1280, iscrowd=0)],
        categories=[dict(id=number, name=kind) for number, kind in enumerate(CocoDataset.METAINFO["classes"])],
    )
    (root / "annotations").mkdir(parents=True)
    for split in ("train2017", "val2017"):
        write_image(root / split / name)
        (root / f"annotations/instances_{split}.json").write_text(json.dumps(labels))
    heads = {
        "model.rpn_head.in_channels": 8,
        "model.rpn_head.feat_channels": 8,
        "model.roi_head.bbox_roi_extractor.out_channels": 8,
        "model.roi_head.bbox_head.in_channels": 8,
        "model.roi_head.bbox_head.fc_out_channels": 16,
        "model.test_cfg.rpn.max_per_img": 10,
        "model.test_cfg.rcnn.max_per_img": 5,
        "model.test_cfg.rcnn.score_thr": 0,
    }
    done = follow(SMALL_FPN | small_images((128, 96)) | heads, IBN_SE | {"RPNHead"}, keep=["boxes", "prediction"])
    assert 0 < done.losses["loss_cls"] < np.inf and "coco/bbox_mAP" in done.scores[0]
    # The frozen stage is still the plain ResNet's, split between the two norms.
    assert torch.equal(done.weights["backbone.layer1.0.conv1.weight"], plain_resnet["layer1.0.conv1.weight"])
    assert torch.equal(done.weights["backbone.layer1.0.bn1.IN.weight"], plain_resnet["layer1.0.bn1.weight"][:4])
    assert done.boxes.shape == (5, 4) and (tmp_path / "outputs/vis" / name).is_file()
    for boxes in (done.prediction["bboxes"], dumped_results(tmp_path)[0]["pred_instances"]["bboxes"]):
        np.testing.assert_allclose(boxes, done.boxes, atol=1e-3)


@case("Viewpoints in RetinaNet")
def test_viewpoints_in_retinanet(follow, plain_resnet, tmp_path):
    from mvgeo_plugin.viewpoint.synthetic import write_kitti

    # Frame 7 ends the first drive, and so is a drive small enough to hold out.
    write_kitti(tmp_path / "data/kitti", {"train": range(7, 12), "val": range(1, 2)})
    heads = {
        "model.bbox_head.in_channels": 8,
        "model.bbox_head.feat_channels": 8,
        "model.viewpoint_head.appearance.in_channels": 8,
        "model.viewpoint_head.appearance.channels": 8,
        "model.test_cfg.max_per_img": 5,
        "model.test_cfg.score_thr": 0,
    }
    keep = ["boxes", "alphas", "viewpoints", "same_alphas"]
    done = follow(SMALL_FPN | small_images((320, 128)) | heads, {"RetinaHead"}, keep)
    assert 0 < done.losses["loss_viewpoint"] < np.inf and "kitti/Car/AOS40/moderate" in done.scores[0]
    assert len(done.weights["viewpoint_head.truth.labels"]) >= 5
    assert len(list(tmp_path.glob("work_dirs/*/*/pictures/000001.png"))) == 1
    assert done.alphas.abs().max() <= np.pi and len(done.viewpoints) == 5
    tested = dumped_results(tmp_path)[0]["pred_instances"]
    torch.testing.assert_close((done.boxes, done.alphas, done.same_alphas), (tested["bboxes"], *[tested["alphas"]] * 2))
    assert "drops their viewpoints" in done.test_again("mmdet", "--tta")


@case("An mmpretrain backbone in the multi-view detector")
def test_an_mmpretrain_backbone_in_the_multi_view_detector(follow, plain_resnet, small_scene, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/Terrace").symlink_to(small_scene)
    sizes = {
        "train_cfg.max_epochs": 12,
        "model.neck.in_channels": 16,
        "model.cell_size": 0.25,
        "model.head.score_threshold": 0.01,
        # As inherited. mmpretrain's default of persistent workers does not allow it.
        **{f"{loader}_dataloader.num_workers": 0 for loader in ("train", "val", "test")},
        # Frames of one batch then differ in their cameras, and `default_collate` cannot stack them.
        "train_dataloader.dataset.pipeline.0.drop": 0.5,
        "test_dataloader.dataset.indices": 2,
    }
    done = follow(NARROW | LOCAL_WEIGHTS | sizes, {"MultiViewDetector", "ResNet", "GroundProjector"})
    assert 0 < done.losses["loss"] < np.inf
    assert torch.equal(done.weights["backbone.conv1.weight"], plain_resnet["conv1.weight"])
    by_mmpretrain, by_mmdet = ({key: value for key, value in each.items() if "/" in key} for each in done.scores)
    assert by_mmpretrain == by_mmdet and by_mmdet["ground/recall@0.5m"] > 0
    assert len(list((tmp_path / "pictures").iterdir())) == 2
    in_scope = done.test_again("mmdet", "--cfg-options", "default_scope=mmdet", succeeds=True)
    assert by_mmdet.items() <= numbers_in(in_scope, "test").items()


@pytest.mark.parametrize("family", ["rptm", "fisheye"])
def test_mmpretrains_loader_defaults_suit_a_shipped_config(family, site, execute, tmp_path):
    from mvgeo_plugin.fisheye.synthetic import write_classroom
    from mvgeo_plugin.reid.synthetic import write_veri

    if family == "rptm":
        write_veri(tmp_path / "data", train=2, test=2)
    else:
        write_classroom(tmp_path / "data", (5, 7))
    load_config(f"{family}/demo.py", tmp_path / "data").dump(tmp_path / "config.py")
    command = [f"{site}/mmpretrain/.mim/tools/train.py", "config.py", "--cfg-options", "train_cfg.max_epochs=1"]
    execute("mmpretrain", command)
    assert torch.load(tmp_path / "work_dirs/config/epoch_1.pth", weights_only=True)["meta"]["iter"] > 0
