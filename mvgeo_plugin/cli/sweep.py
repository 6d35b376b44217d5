"""Plot a re-identification model's mAP against each setting of re-ranking."""

import argparse

from . import test
from .options import add_runner_arguments, load_runner_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runner_arguments(parser)
    parser.add_argument("checkpoint", help="the weights")
    parser.add_argument("--k1", type=int, nargs="+", default=[5, 10, 20, 30, 40, 60, 80])
    parser.add_argument("--k2", type=int, nargs="+", default=[1, 3, 6, 10, 15, 20])
    parser.add_argument(
        "--lambda", dest="lambda_value", type=float, nargs="+", default=[0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]
    )


def run(args: argparse.Namespace) -> None:
    config = load_runner_config(args)
    evaluator = config.get("test_evaluator")
    if not isinstance(evaluator, dict) or evaluator.get("type") != "ReIDRankingMetric":
        raise ValueError(f"The test_evaluator of {args.config} is not ReIDRankingMetric.")
    values = {name: getattr(args, name) for name in ("k1", "k2", "lambda_value")}
    evaluator.update(type="RerankSweepMetric", out_dir=config.work_dir, values=values)
    test.score(config, args.checkpoint)
    print(f"Results: {config.work_dir}/rerank_sweep.png and .csv")
