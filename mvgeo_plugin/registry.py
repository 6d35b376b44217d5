"""Every component that a config can name.

Each name stands in one of MMEngine's root registries, which all toolboxes' registries fall back on, as a
factory that imports the component's module on first use.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from mmengine.registry import (
    DATA_SAMPLERS,
    DATASETS,
    HOOKS,
    INFERENCERS,
    METRICS,
    MODELS,
    PARAM_SCHEDULERS,
    TRANSFORMS,
    VISUALIZERS,
    Registry,
)
from mmengine.utils import ManagerMixin

from .environment import TOOLBOX_OF_FAMILY, TOOLBOXES, require_toolbox
from .startup import importing

COMPONENTS: dict[Registry, dict[str, tuple[str, ...]]] = {
    MODELS: {
        "fisheye.matcher": ("GeometricMatcher",),
        "lidar.cvcnet": ("CVCNet",),
        "lidar.encoders": ("HCSVoxelEncoder", "HCSPillarScatter"),
        "lidar.heads": ("HotspotHead",),
        "lidar.necks": ("CartesianNeck",),
        "lidar.preprocessor": ("HCSDataPreprocessor",),
        "lidar.sparse_encoder": ("HCSSparseEncoder",),
        "multiview.backbones": ("TimmFeatures", "FrozenBackbone"),
        "multiview.detector": ("MultiViewDetector",),
        "multiview.fusion": ("ConcatFusion", "PooledFusion"),
        "multiview.heads": ("MVOTHead", "GroundMSEHead", "GroundFocalHead"),
        "multiview.height_selection": ("HeightSelectionProjector",),
        "multiview.layers": ("ConvStack",),
        "multiview.losses": ("MVOTLoss",),
        "multiview.preprocessor": ("MultiViewDataPreprocessor",),
        "multiview.projection": ("GroundProjector",),
        "multiview.shadow_transformer": ("ShadowTransformerFusion",),
        "multiview.view_heads": ("ViewFocalHead", "ViewMSEHead"),
        "reid.backbones": ("IBNSEResNet",),
        "reid.heads": ("ReIDEmbeddingHead",),
        "reid.losses": ("RPTMTripletLoss",),
        "reid.tracking": ("TrackerReID",),
        "viewpoint.detector": ("ViewpointDetector",),
        "viewpoint.heads": ("SceneViewpointHead",),
    },
    DATASETS: {
        "fisheye.datasets": ("RoomDataset", "FRIDADataset", "LabelledViewsDataset"),
        "fisheye.synthetic": ("SyntheticFRIDADataset",),
        "lidar.datasets": ("KittiLidarDataset", "LidarFolderDataset"),
        "lidar.synthetic": ("SyntheticKittiLidarDataset",),
        "multiview.cvcs": ("CVCSDataset",),
        "multiview.datasets": ("TerraceDataset", "WildtrackDataset", "MultiviewXDataset", "SceneDataset"),
        "multiview.synthetic": ("SyntheticTerraceDataset",),
        "multiview.synthetic_overhead": ("SyntheticOverheadDataset",),
        "reid.datasets": (
            "ReIDFolderDataset",
            "Market1501Dataset",
            "DukeMTMCDataset",
            "VeRiDataset",
            "MSMT17Dataset",
            "VehicleIDDataset",
        ),
        "reid.synthetic": ("SyntheticVeRiDataset",),
        "viewpoint.datasets": ("KittiViewpointDataset",),
        "viewpoint.synthetic": ("SyntheticKittiViewpointDataset",),
    },
    DATA_SAMPLERS: {"multiview.cvcs": ("SceneFrameSampler",), "reid.samplers": ("RPTMSampler", "IdentitySampler")},
    TRANSFORMS: {
        "lidar.transforms": ("KeepCameraView", "PasteObjects"),
        "multiview.augmentation": ("SampleCameras", "RandomViewAffine", "CropGround"),
        "multiview.transforms": ("LoadViews", "PackViews"),
        "viewpoint.transforms": ("LoadViewpointAnnotations", "PackViewpointInputs"),
    },
    METRICS: {
        "fisheye.metrics": ("MatchingMetric",),
        "lidar.metrics": ("KittiLidarMetric", "LidarBoxMetric"),
        "multiview.metrics": ("LocalizationMetric",),
        "reid.metrics": ("ReIDRankingMetric",),
        "reid.sweep": ("RerankSweepMetric",),
        "viewpoint.metrics": ("KittiViewpointMetric",),
    },
    VISUALIZERS: {
        "fisheye.visualizer": ("RoomVisualizer",),
        "lidar.visualizer": ("LidarVisualizer",),
        "multiview.visualizer": ("MultiViewVisualizer",),
        "reid.visualizer": ("ReIDVisualizer",),
        "viewpoint.visualizer": ("ViewpointVisualizer",),
    },
    PARAM_SCHEDULERS: {"engine.schedulers": ("RelativeOneCycleLR", "OneCycleMomentum")},
    HOOKS: {
        "engine.hooks": ("DrawPredictionsHook",),
        "fisheye.hooks": ("PriorFitHook",),
        "lidar.hooks": ("LidarCheckHook",),
        "reid.hooks": ("ReIDCheckHook", "DrawRankingsHook"),
        "viewpoint.hooks": ("SceneFitHook",),
    },
    INFERENCERS: {
        "fisheye.inferencer": ("RoomInferencer",),
        "lidar.inferencer": ("LidarInferencer",),
        "multiview.inferencer": ("MultiViewInferencer",),
        "reid.inferencer": ("ReIDInferencer",),
        "viewpoint.inferencer": ("ViewpointInferencer",),
    },
}


def build_model(config: dict[str, Any]) -> Any:
    """Builds a module from a config, whose type may carry a toolbox's prefix, as in `mmdet.ResNet`."""
    toolbox = str(config.get("type")).partition(".")[0]
    if toolbox in TOOLBOXES:
        require_toolbox(toolbox, config["type"])
        # The scope also finds the bare names that the toolbox's module builds inside itself.
        config = {"_scope_": toolbox, **config}
    return MODELS.build(config)


def _factory(module: str, name: str) -> Callable[..., Any]:
    def build(*args: Any, **kwargs: Any) -> Any:
        if toolbox := TOOLBOX_OF_FAMILY.get(module.partition(".")[0]):
            require_toolbox(toolbox, name)
        with nullcontext() if (path := f"{__package__}.{module}") in sys.modules else importing():
            component = getattr(import_module(path), name)
        return (component.get_instance if issubclass(component, ManagerMixin) else component)(*args, **kwargs)

    build.__name__ = build.__qualname__ = name
    return build


def register_components() -> None:
    for registry, modules in COMPONENTS.items():
        for module, names in modules.items():
            for name in names:
                registry.register_module(name, module=_factory(module, name))
