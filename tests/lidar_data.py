"""Shipped lidar models, and generated stand-ins for the files that mmdet3d's own datasets read."""

import json
import pickle

import numpy as np
from helpers import load_config
from mmdet3d.datasets import NuScenesDataset
from mmengine.registry import MODELS, init_default_scope
from scipy.spatial.transform import Rotation

from mvgeo_plugin import kitti
from mvgeo_plugin.kitti.folder import KittiFrame

CLASSES = NuScenesDataset.METAINFO["classes"]
CATEGORIES = (
    "vehicle.car vehicle.truck vehicle.trailer vehicle.bus.rigid vehicle.construction vehicle.bicycle "
    "vehicle.motorcycle human.pedestrian.adult movable_object.trafficcone movable_object.barrier"
)
# One of each class, round the sensor: middle, length, width, height and yaw.
BOXES = np.array([[15 * np.cos(k * 0.62), 15 * np.sin(k * 0.62), -1, 3, 1.5, 1.6, k / 4] for k in range(10)])


def build_detector(name, **changes):
    config = load_config(f"hcs/{name}.py")
    config.merge_from_dict({f"model.{key}": value for key, value in changes.items()})
    init_default_scope("mmdet3d")
    return MODELS.build(config.model)


def dump(path, content):
    path.write_bytes(pickle.dumps(content, protocol=2))


def write_database(root, name, classes, values):
    """One object of each class, for `ObjectSample`."""
    np.random.uniform(-0.5, 0.5, (30, values)).astype(np.float32).tofile(root / "object.bin")
    box = np.array([25, 0, -1.7, 2, 1, 1.5, 0, 0, 0][: 9 if values == 5 else 7], np.float32)
    entry = dict(path="object.bin", num_points_in_gt=np.int32(30), difficulty=0)
    boxes = [box + np.eye(len(box), dtype=np.float32)[1] * 3 * index for index in range(len(classes))]
    dump(
        root / name, {kind: [dict(entry, name=kind, box3d_lidar=box)] for kind, box in zip(classes, boxes, strict=True)}
    )


def write_nuscenes(root):
    """A v1.0-mini with one sample in a training scene and one in a validation scene, and its info files."""
    for folder in ("v1.0-mini", "samples/LIDAR_TOP", "sweeps/LIDAR_TOP"):
        (root / folder).mkdir(parents=True)
    (root / "map.png").touch()
    still, identity = dict(translation=[0, 0, 0], rotation=[1, 0, 0, 0]), np.eye(4).tolist()
    tables = {
        "category": [dict(token=name, name=name) for name in CATEGORIES.split()],
        "instance": [dict(token=name, category_token=name) for name in CATEGORIES.split()],
        "sensor": [dict(token="lidar", channel="LIDAR_TOP", modality="lidar")],
        "calibrated_sensor": [dict(token="lidar", sensor_token="lidar", **still)],
        "ego_pose": [dict(token="pose", **still)],
        "log": [dict(token="log")],
        "map": [dict(token="map", log_tokens=["log"], filename="map.png")],
        **{name: [] for name in ("attribute", "visibility", "scene", "sample", "sample_data", "sample_annotation")},
    }
    for split, scene in (("train", "scene-0061"), ("val", "scene-0103")):
        points = np.random.normal(0, 0.5, (10, 200, 5)) + np.pad(BOXES[:, None, :3], ((0, 0), (0, 0), (0, 2)))
        for folder in ("samples", "sweeps"):
            points.astype(np.float32).tofile(root / folder / f"LIDAR_TOP/{split}.pcd.bin")
        tables["scene"].append(dict(token=scene, name=scene))
        tables["sample"].append(dict(token=split, scene_token=scene, timestamp=0))
        links = dict(sample_token=split, calibrated_sensor_token="lidar", ego_pose_token="pose")
        tables["sample_data"].append(dict(token=split, is_key_frame=True, **links))
        instances = []
        for label, (box, category) in enumerate(zip(BOXES.tolist(), CATEGORIES.split(), strict=True)):
            pose = dict(
                translation=box[:3],
                size=[box[4], box[3], box[5]],
                rotation=Rotation.from_euler("z", box[6]).as_quat(scalar_first=True).tolist(),
            )
            counts = dict(num_lidar_pts=200, num_radar_pts=0)
            links = dict(sample_token=split, instance_token=category, attribute_tokens=[], prev="", next="")
            tables["sample_annotation"].append(dict(token=f"{split}{label}", **links, **pose, **counts))
            instances.append(
                dict(bbox_3d=box, bbox_label_3d=label, bbox_3d_isvalid=True, velocity=[0.0, 0.0], **counts)
            )
        sweep = dict(
            timestamp=0.95, lidar_points=dict(lidar_path=f"sweeps/LIDAR_TOP/{split}.pcd.bin", lidar2sensor=identity)
        )
        scan = dict(lidar_path=f"{split}.pcd.bin", num_pts_feats=5, lidar2ego=identity)
        info = dict(
            sample_idx=0,
            token=split,
            timestamp=1.0,
            ego2global=identity,
            lidar_points=scan,
            lidar_sweeps=[sweep],
            instances=instances,
        )
        dump(root / f"nuscenes_infos_{split}.pkl", {"metainfo": {"version": "v1.0-mini"}, "data_list": [info]})
    for name, rows in tables.items():
        (root / "v1.0-mini" / f"{name}.json").write_text(json.dumps(rows))
    write_database(root, "nuscenes_dbinfos_train.pkl", CLASSES, 5)


def write_kitti_infos(root):
    """The info files of a KITTI folder whose objects are all cars."""
    for split in ("train", "val"):
        infos = []
        for name in kitti.read_frame_list(root / f"ImageSets/{split}.txt"):
            frame = KittiFrame(root / "training", name)
            calibration, boxes = frame.calibration(), frame.labels().values[:, [10, 11, 12, 9, 7, 8, 13]]
            camera = dict(lidar2cam=calibration.lidar_to_camera.tolist())
            instances = [dict(bbox_3d=box, bbox_label_3d=2) for box in boxes.tolist()]
            scan = dict(lidar_path=f"{name}.bin", num_pts_feats=4)
            infos.append(dict(lidar_points=scan, images={"CAM2": camera}, instances=instances, plane=[0, -1, 0, 1.65]))
        dump(root / f"kitti_infos_{split}.pkl", {"metainfo": {}, "data_list": infos})
    write_database(root, "kitti_dbinfos_train.pkl", ("Pedestrian", "Cyclist", "Car"), 4)
