"""Pairing the rows and columns of a matrix of distances. Each function gives every row's column, or -1."""

import numba
import numpy as np


@numba.njit(cache=True)
def greedy(distances: np.ndarray) -> np.ndarray:
    """Takes the smallest finite entry, strikes out its row and column, and repeats. Ties go to the first.

    An entry that is the smallest of both its row and its column will be taken, so each round takes all of those.
    """
    rows, columns = distances.shape
    chosen, taken = np.full(rows, -1), np.full(columns, False)
    best_column, best_row, column_least = np.empty(rows, np.int64), np.empty(columns, np.int64), np.empty(columns)
    progress = True
    while progress:
        progress = False
        column_least[:] = np.inf
        for row in range(rows):
            best_column[row], least = -1, np.inf
            for column in range(columns if chosen[row] < 0 else 0):
                value = np.inf if taken[column] else distances[row, column]
                if value < least:
                    best_column[row], least = column, value
                if value < column_least[column]:
                    best_row[column], column_least[column] = row, value
        for row in range(rows):
            if best_column[row] >= 0 and best_row[best_column[row]] == row:
                chosen[row], taken[best_column[row]], progress = best_column[row], True, True
    return chosen


@numba.njit(cache=True)
def cheapest(costs: np.ndarray) -> np.ndarray:
    """The pairs of the least total cost, where staying single costs 0. SciPy's solver cannot be called from numba.

    It adds one row at a time along a shortest augmenting path, which may end with any of its rows left single.
    """
    rows, columns = costs.shape
    chosen, owner = np.full(rows, -1), np.full(columns, -1)
    price, reach = np.zeros(columns), np.empty(columns)
    reached_from, settled = np.empty(columns, np.int64), np.empty(columns, np.bool_)
    for new in range(rows):
        reach[:], settled[:] = np.inf, False
        row, base, single, single_cost, end = new, 0.0, new, 0.0, -1
        while True:
            end, length = -1, single_cost
            for column in range(columns):
                if not settled[column]:
                    through = base + costs[row, column] + price[column]
                    if through < reach[column]:
                        reach[column], reached_from[column] = through, row
                    if reach[column] < length:
                        end, length = column, reach[column]
            if end < 0 or owner[end] < 0:
                break
            settled[end], row = True, owner[end]
            base = length - costs[row, end] - price[end]
            if base < single_cost:
                single, single_cost = row, base
        for column in range(columns):
            if settled[column]:
                price[column] += length - reach[column]
        if end < 0:
            end, chosen[single] = chosen[single], -1
        while end >= 0:
            row = reached_from[end]
            owner[end] = row
            end, chosen[row] = chosen[row], end
    return chosen


@numba.njit(cache=True)
def fullest(distances: np.ndarray) -> np.ndarray:
    """As many pairs as the finite entries allow, and among those the least total."""
    largest = 0.0
    for value in distances.flat:
        if value < np.inf:
            largest = max(largest, abs(value))
    return cheapest(distances - (2 * len(distances) * largest + 1))
