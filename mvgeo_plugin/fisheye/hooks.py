"""Fitting the prior inside a training run."""

from dataclasses import asdict

from mmengine.dist import all_gather_object
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ..engine.distributed import unwrapped
from .fitting import fit_prior


class PriorFitHook(Hook):
    """After each epoch, fits the matcher's prior to the instants that all ranks have seen."""

    def after_train_epoch(self, runner: Runner) -> None:
        matcher = unwrapped(runner.model)
        # By name, since a sampler repeats instants to give each rank as many.
        evidence = {name: part for share in all_gather_object(matcher.evidence) for name, part in share.items()}
        matcher.prior, matcher.evidence = fit_prior([evidence[name] for name in sorted(evidence)], matcher.prior), {}
        values = ", ".join(f"{name}={value:.3g}" for name, value in asdict(matcher.prior).items())
        runner.logger.info(f"Fitted to {len(evidence)} instants: prior=dict({values})")
