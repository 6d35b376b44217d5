"""Print how lidar scans fill voxel grids, and plot it."""

import argparse
import math
import re
from pathlib import Path

from mmengine.config import Config
from tqdm import tqdm

from ..lidar.grids import CartesianGrid, Grid, HCSGrid, grids_of_config
from ..lidar.scans import find_scans, read_scan
from ..paths import find_config

TABLE_1 = ["xy:50.4:504x504", "hcs:50:200x1256", "xy:50:400x400", "hcs:50:200x785"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", help=".bin scans, or folders of them")
    parser.add_argument(
        "--grid",
        action="append",
        help="a config, `xy:REACH:NXxNY[xNZ]` or `hcs:REACH:NRADIUSxNAZIMUTH[xNELEVATION]`, with the reach in metres; "
        "may be repeated (default: the four grids of the paper's Table 1)",
    )
    parser.add_argument("--z", type=float, nargs=2, default=(-5, 3), help="the span of z (default: -5 3)")
    parser.add_argument("--values", type=int, help="for each point (default: 5 in a .pcd.bin, else 4)")
    parser.add_argument("--dtype", choices=["float32", "float16", "float64"], default="float32")
    parser.add_argument("--cap", type=int, default=60, help="for the column with a limit on a cell's points")
    parser.add_argument("--plot", type=Path, default="work_dirs/occupancy.png", help="(default: %(default)s)")


def _grid(text: str, z: tuple[float, float]) -> Grid:
    if not text.lower().startswith(("xy:", "hcs:")):
        preprocessor = Config.fromfile(find_config(text)).model.get("data_preprocessor", {})
        return grids_of_config(preprocessor.get("grid"), preprocessor.get("voxel_layer"))[0]
    if not (found := re.fullmatch(r"(xy|hcs):(\d+\.?\d*):(\d+)x(\d+)(?:x(\d+))?", text.lower())):
        raise ValueError(f"--grid {text}: expected a form such as {TABLE_1[1]}")
    reach, bins = float(found[2]), tuple(int(count or 1) for count in found.groups()[2:])
    if found[1] == "hcs":
        return HCSGrid((0, reach), bins, z=z)
    return CartesianGrid((-reach, reach), (-reach, reach), z, bins)


def run(args: argparse.Namespace) -> None:
    from ..lidar.occupancy import Occupancy, plot_occupancy  # Only this command waits for Matplotlib.

    named = {text: Occupancy(_grid(text, tuple(args.z))) for text in args.grid or TABLE_1}
    for scan in tqdm(find_scans(args.inputs), "Scans", disable=None):
        points = read_scan(scan, max(args.values or (5 if scan.name.endswith(".pcd.bin") else 4), 3), args.dtype)
        for occupancy in named.values():
            occupancy.add(points)
    print(
        f"| grid | cells | filled | share | points in a filled cell | at most {args.cap} |", "|---" * 6 + "|", sep="\n"
    )
    for name, occupancy in named.items():
        spreads = " | ".join("{:.1f} +- {:.1f}".format(*occupancy.points_per_cell(cap)) for cap in (math.inf, args.cap))
        cells = math.prod(occupancy.grid.bins)
        print(f"| {name} | {cells:,} | {occupancy.filled:,.0f} | {occupancy.share:.1%} | {spreads} |")
    plot_occupancy(named, args.plot)
    print(f"Plot: {args.plot}")
