"""MMEngine's runner, made to work on CPU ranks and to survive a kill."""

from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.dist import is_distributed, is_main_process, master_only
from mmengine.hooks import CheckpointHook, LoggerHook
from mmengine.model import is_model_wrapper, revert_sync_batchnorm
from mmengine.runner import Runner

from ..files import atomic_path
from .checkpoints import explaining_refusal
from .distributed import start_cpu_ranks


class SafeRunner(Runner):
    """Runs any MMEngine config. `tools/train.py` and `tools/test.py` use it."""

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.distributed and get_device() == "cpu" and not is_distributed():
            options = env_cfg.get("dist_cfg", {})
            start_cpu_ranks(self.launcher, options.get("port"), options.get("timeout"))
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: torch.nn.Module) -> torch.nn.Module:
        if self.distributed and get_device() == "cpu" and not is_model_wrapper(model):
            model = revert_sync_batchnorm(model)
            self.cfg.pop("sync_bn", None)
            defaults = {
                "broadcast_buffers": False,
                "find_unused_parameters": self.cfg.get("find_unused_parameters", False),
            }
            model_wrapper_cfg = {**(model_wrapper_cfg or defaults), "device_ids": None}
        return super().wrap_model(model_wrapper_cfg, model)

    def build_train_loop(self, loop: Any) -> Any:
        built = super().build_train_loop(loop)
        if getattr(loader := built.dataloader, "drop_last", False) and not len(loader):
            raise ValueError(
                f"An epoch of {len(loader.sampler)} samples is less than one batch. "
                f"Lower train_dataloader.batch_size from {loader.batch_size}."
            )
        return built

    def register_hook(self, hook: Any, priority: Any = None) -> None:
        super().register_hook(hook, priority)
        for registered in self.hooks:
            # The hook deletes before it writes: with one kept, there would be a moment with none.
            if isinstance(registered, CheckpointHook) and registered.max_keep_ckpts == 1:
                registered.max_keep_ckpts = 2
            # Every rank would write the test scores to one file at once, and garble it.
            if isinstance(registered, LoggerHook) and not is_main_process():
                registered.after_test_epoch = lambda runner, metrics=None: None

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        if "://" in out_dir:  # Object stores have no half-written files.
            super().save_checkpoint(out_dir, filename, *args, **kwargs)
            return
        with atomic_path(Path(out_dir, filename), durable=True) as partial:
            super().save_checkpoint(str(partial.parent), partial.name, *args, **kwargs)

    def resume(self, filename: str, *args: Any, **kwargs: Any) -> None:
        def lengths() -> list[int | None]:
            schedulers = self.param_schedulers if isinstance(self.param_schedulers, list) else []
            return [getattr(scheduler, "total_steps", None) for scheduler in schedulers]

        planned = lengths()
        super().resume(filename, *args, **kwargs)
        # The stored schedule replaces the config's, and would leave any further steps at a rate of almost 0.
        for steps, stored in zip(planned, lengths(), strict=True):
            if steps is not None and steps != stored:
                raise ValueError(
                    f"{filename} belongs to a cycle of {stored} steps, and this run has {steps}. To start a new cycle "
                    f"from its weights, use `--cfg-options load_from={filename}` in place of --resume."
                )

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        with explaining_refusal(filename):
            checkpoint = super().load_checkpoint(filename, *args, **kwargs)
        # MMEngine never writes this key, but `resume` would execute its text.
        if self._resume and "config" in checkpoint.get("meta", {}):
            raise ValueError(f"{filename} is refused: it carries code in meta['config'].")
        return checkpoint
