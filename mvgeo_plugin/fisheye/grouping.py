"""From an instant's distances to partners and people. No person gets two boxes of one camera.

`edges` (K + 1,) bounds each camera's boxes. `partners` (N, K) has each box's partner in each camera, or -1.
"""

import numba
import numpy as np

from .assignment import cheapest, fullest, greedy

_MOST_SWEEPS = 8


@numba.njit(cache=True)
def _members(people: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(N, K): each person's box in each camera, or -1, from each box's person."""
    members = np.full((len(people), len(edges) - 1), -1)
    for camera in range(len(edges) - 1):
        for box in range(edges[camera], edges[camera + 1]):
            members[people[box], camera] = box
    return members


@numba.njit(cache=True)
def _reassign(odds: np.ndarray, low: int, high: int, people: np.ndarray) -> bool:
    """Gives one camera's boxes their best people, the other cameras' staying. Says whether that was a gain."""
    columns, count = np.full(len(people), -1), 0
    for box in range(len(people)):
        if people[box] >= 0 and not low <= box < high and columns[people[box]] < 0:
            columns[people[box]], count = count, count + 1
    costs, gain = np.zeros((high - low, count)), 0.0
    for box in range(len(people)):
        if people[box] >= 0:
            people[box] = columns[people[box]]
            if not low <= box < high:
                for row in range(high - low):
                    costs[row, people[box]] += odds[box, low + row]
    for row, column in enumerate(cheapest(costs)):
        if people[low + row] >= 0:
            gain += costs[row, people[low + row]]
        if column >= 0:
            gain -= costs[row, column]
        else:
            column, count = count, count + 1
        people[low + row] = column
    return gain > 1e-6


@numba.njit(cache=True)
def _match_jointly(odds: np.ndarray, edges: np.ndarray, partners: np.ndarray) -> None:
    """Lowers the summed odds within all people, by an optimal assignment of one camera after another."""
    cameras, people, calm = len(edges) - 1, np.full(len(odds), -1), 0
    for step in range(_MOST_SWEEPS * cameras):
        gained = _reassign(odds, edges[step % cameras], edges[step % cameras + 1], people)
        calm = 0 if gained or step < cameras else calm + 1
        if calm >= cameras - 1 and step >= cameras - 1:
            break
    members = _members(people, edges)
    for box in range(len(odds)):
        for camera in range(cameras):
            if members[people[box], camera] != box:
                partners[box, camera] = members[people[box], camera]


@numba.njit(cache=True)
def _match_pairs(distances: np.ndarray, edges: np.ndarray, partners: np.ndarray, optimal: bool) -> None:
    """For each two cameras, matches the boxes that have no partner in the other. The earlier has the queries."""
    for one in range(len(edges) - 1):
        for other in range(one + 1, len(edges) - 1):
            rows = [box for box in range(edges[one], edges[one + 1]) if partners[box, other] < 0]
            columns = [box for box in range(edges[other], edges[other + 1]) if partners[box, one] < 0]
            block = np.empty((len(rows), len(columns)))
            for row, query in enumerate(rows):
                for column, candidate in enumerate(columns):
                    block[row, column] = distances[query, candidate]
            for row, column in enumerate(fullest(block) if optimal else greedy(block)):
                if column >= 0:
                    partners[rows[row], other], partners[columns[column], one] = columns[column], rows[row]


@numba.njit(cache=True)
def _join(distances: np.ndarray, edges: np.ndarray, partners: np.ndarray, leaders: np.ndarray) -> None:
    """Merges partners into people, the closest first. `leaders` holds each box's person, as its first box."""
    cameras, members = len(edges) - 1, _members(leaders, edges)
    links = [
        (distances[box, partners[box, camera]], box, partners[box, camera])
        for box in range(len(distances))
        for camera in range(cameras)
        if partners[box, camera] > box and leaders[box] != leaders[partners[box, camera]]
    ]
    for _, box, partner in sorted(links):
        kept, gone = min(leaders[box], leaders[partner]), max(leaders[box], leaders[partner])
        clash = False
        for camera in range(cameras):
            clash |= members[kept, camera] >= 0 and members[gone, camera] >= 0
        for camera in range(0 if clash else cameras):
            if members[gone, camera] >= 0:
                members[kept, camera], leaders[members[gone, camera]] = members[gone, camera], kept


@numba.njit(cache=True)
def group(
    flat: np.ndarray, starts: np.ndarray, cells: np.ndarray, jointly: bool, pairwise: bool, optimal: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The partners (N, K) and the first box of each box's person (N,), counted within its instant.

    Args:
        jointly: Match all cameras at once. `flat` must then hold log odds.
        pairwise: Match each two cameras, or what `jointly` has left of them.
    """
    all_partners = np.full((starts[-1, -1], starts.shape[1] - 1), -1)
    all_leaders = np.empty(starts[-1, -1], np.int64)
    for instant in range(len(starts)):
        first, last = starts[instant, 0], starts[instant, -1]
        distances = flat[cells[instant] : cells[instant + 1]].reshape(last - first, last - first)
        edges, partners, leaders = starts[instant] - first, all_partners[first:last], all_leaders[first:last]
        if jointly:
            _match_jointly(distances, edges, partners)
        for box in range(last - first):
            leaders[box] = box
            for partner in partners[box]:
                if 0 <= partner < leaders[box]:
                    leaders[box] = partner
        if pairwise:
            _match_pairs(distances, edges, partners, optimal)
            _join(distances, edges, partners, leaders)
    return all_partners, all_leaders
