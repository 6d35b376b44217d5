"""MVOTLoss, whole, beside geomloss's tensorized solver on the transport term alone; forward and backward."""

import argparse
from collections.abc import Callable

import torch
from geomloss import SamplesLoss
from measure import describe_machine, median_seconds, tensor_megabytes
from torch import Tensor

from mvgeo_plugin.multiview import MVOTLoss

# Rows, columns and people. The middle two are Wildtrack's; the last has ten times its pairs.
SIZES = ((110, 75, 6), (120, 360, 20), (120, 360, 40), (240, 450, 80))


def rivals(rows: int, columns: int, count: int, device: torch.device) -> dict[str, Callable[[], Tensor]]:
    torch.manual_seed(0)
    size = torch.tensor([columns, rows], device=device)
    density = (0.1 * torch.rand(1, rows, columns, device=device)).requires_grad_()
    people = torch.rand(count, 2, device=device) * (size - 1)
    cameras = (torch.rand(1, 7, 2, device=device) * 1.4 - 0.2) * size
    cells = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1).to(device) / size.max()

    # The same epsilon, rho and schedule. The peer gets the cheapest cost, E.
    peer = SamplesLoss(
        "sinkhorn",
        p=1,
        blur=1e-4,
        reach=0.5,
        scaling=0.75,
        debias=False,
        backend="tensorized",
        cost=lambda x, y: torch.cdist(x, y).exp() - 1,
    )
    masses = torch.full((count,), 100.0, device=device)

    def step(loss: Callable[[], Tensor]) -> Callable[[], Tensor]:
        return lambda: torch.autograd.grad(loss(), density)[0]

    ours, converged = MVOTLoss(), MVOTLoss(solver="converged")
    return {
        "geomloss": step(lambda: peer(density.flatten(), cells, masses, people / size.max())),
        "ours": step(lambda: ours(density, [people], cameras)),
        "converged": step(lambda: converged(density, [people], cameras)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    print(describe_machine(args.device))
    print("| cells | people | geomloss ms | ours ms | speed-up | geomloss MB | ours MB | converged ms |")
    for rows, columns, count in SIZES:
        runs = rivals(rows, columns, count, args.device)
        seconds = median_seconds(runs, args.repeats, args.device)
        peer, ours, converged = (1000 * value for value in seconds.values())
        peer_mb, our_mb = (tensor_megabytes(runs[name], args.device) for name in ("geomloss", "ours"))
        print(
            f"| {rows} x {columns} | {count} | {peer:.0f} | {ours:.1f} | {peer / ours:.1f}x "
            f"| {peer_mb:.0f} | {our_mb:.0f} | {converged:.0f} |"
        )


if __name__ == "__main__":
    main()
