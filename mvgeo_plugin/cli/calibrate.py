"""Calibrate ceiling fisheyes from recordings of a lamp that is moved through the dark room."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # argparse's own puts the inputs last, where --height would take them for heights.
    parser.usage = "%(prog)s inputs [inputs ...] --height HEIGHT [HEIGHT ...] --lamp-height HEIGHT [options]"
    parser.add_argument(
        "inputs",
        nargs="+",
        help="for each camera an image folder, a video or a JSON file of points; or one CSV file of points for all",
    )
    tape = parser.add_argument_group("hand measurements, in metres")
    tape.add_argument(
        "--height",
        type=float,
        nargs="+",
        required=True,
        help="of the lenses above the floor: one for all cameras, or one each, with nan for those not measured",
    )
    tape.add_argument("--lamp-height", type=float, required=True, help="of the lamp's centre above the floor")
    tape.add_argument("--baseline", type=float, help="between the first two cameras, along the floor")
    tape.add_argument("--tolerance", type=float, default=0.01, help="how exact these are (default: %(default)s)")
    lens = parser.add_mutually_exclusive_group()
    lens.add_argument("--lens", type=Path, help="a calibration file whose lenses are kept as they are")
    lens.add_argument("--separate-lenses", action="store_true", help="fit a lens for each camera, not one for all")
    parser.add_argument("--level", action="store_true", help="the cameras are known to look straight down")
    parser.add_argument(
        "--offsets",
        type=int,
        nargs="+",
        metavar="FRAME",
        help="each camera's frame number at one instant, for cameras that expose together (default: found)",
    )
    parser.add_argument(
        "--fov",
        type=float,
        default=180,
        help="a rough guess, in degrees across the image's shorter side (default: 180)",
    )
    parser.add_argument("--image-size", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="for ready-made points")
    parser.add_argument("--threshold", type=int, default=128, help="the brightness of a light, to 255 (default: 128)")
    parser.add_argument("--out-dir", type=Path, default="work_dirs/calibration", help="(default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    from ..fisheye.calibration import HandMeasurements, calibrate  # Only this command waits for SciPy.
    from ..geometry import load_cameras

    if args.out_dir.exists() and not args.out_dir.is_dir():
        raise ValueError(f"--out-dir {args.out_dir} is a file, not a folder")
    calibration = calibrate(
        args.inputs,
        HandMeasurements(args.height, args.lamp_height, args.baseline, args.tolerance),
        lenses=load_cameras(args.lens) if args.lens else None,
        separate_lenses=args.separate_lenses,
        level=args.level,
        offsets=args.offsets,
        field_of_view=args.fov,
        image_size=args.image_size and tuple(args.image_size),
        threshold=args.threshold,
    )
    calibration.save(args.out_dir)
    print(calibration.report())
    print(f"Results: {args.out_dir}/cameras.json, report.md and residuals.png")
