custom_imports = dict(imports=["mvgeo_plugin"], allow_failed_imports=False)
default_scope = "mmengine"

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50),
    checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2, rule="greater"),
    sync_buffers=dict(type="SyncBuffersHook"),
    visualization=dict(type="DrawPredictionsHook"),
)
env_cfg = dict(
    cudnn_benchmark=False,
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0),
    dist_cfg=dict(backend="nccl"),  # Without a GPU, our tools use gloo.
)
log_processor = dict(type="LogProcessor", window_size=50, by_epoch=True)
log_level = "INFO"
randomness = dict(seed=0, diff_rank_seed=True)
load_from = None
resume = False
