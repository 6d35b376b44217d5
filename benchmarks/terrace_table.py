"""Trains each Terrace config, takes its score threshold from the validation frames, and then tests it."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

RUNS = (
    ("terrace/mse", 0),
    ("terrace/mse", 1),
    ("terrace/focal", 0),
    ("terrace/e_mvot", 0),
    ("terrace_cpu", 0),
    ("terrace_cpu", 1),
    ("terrace/height_selection", 0),
    ("terrace/shadow_transformer", 0),
)


def mvgeo(*arguments: object) -> None:
    command = [sys.executable, "-m", "mvgeo_plugin.cli", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def last_record(files: list[Path]) -> dict[str, float]:
    return dict(json.loads(max(files).read_text().splitlines()[-1]))


def table_row(name: str, seed: int, data_root: str, work_dir: Path) -> str:
    config, folder = f"mvot/{name}.py", work_dir / f"{Path(name).name}_{seed}"
    start = time.perf_counter()
    mvgeo("train", config, "--data-root", data_root, "--work-dir", folder, "--cfg-options", f"randomness.seed={seed}")
    minutes = (time.perf_counter() - start) / 60
    val = last_record(list(folder.glob("*/vis_data/scalars.json")))
    checkpoint, threshold = (folder / "last_checkpoint").read_text(), val["ground/best_threshold"]
    chosen = ("--cfg-options", f"model.head.score_threshold={threshold}")
    mvgeo("test", config, checkpoint, "--data-root", data_root, "--work-dir", folder / "test", *chosen)
    test = last_record(list(folder.glob("test/*/*.json")))
    scores = " | ".join(f"{test[f'ground/{score}@0.5m']:.1f}" for score in ("moda", "modp", "precision", "recall"))
    return f"| {name} | {seed} | {minutes:.1f} | {threshold} | {val['ground/moda_at_best_threshold']:.1f} | {scores} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_root")
    parser.add_argument("--work-dir", type=Path, default="work_dirs/terrace_table")
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(RUNS)), help="which runs, counted from 0")
    args = parser.parse_args()
    print("| config | seed | minutes | threshold | val MODA | MODA | MODP | precision | recall |")
    for row in args.rows:
        print(table_row(*RUNS[row], args.data_root, args.work_dir), flush=True)


if __name__ == "__main__":
    main()
