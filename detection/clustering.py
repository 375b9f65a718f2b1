"""Hierarchical clustering, and the maximal meaningful groups of a dendrogram.

A dendrogram is an array of merges, int (n - 1, 2). Leaves are nodes 0 to n - 1, and row i creates node n + i.

SciPy is loaded only for many points: importing it takes longer than reading four images, and a quarter of a worker's
memory.
"""

import numpy as np

MAX_DENSE_POINTS = 600  # up to this count, all pairs are compared
_NEIGHBOR_COUNT = 12  # compared with each point above that count
MAX_PROBABILITY = 0.999999  # keeps log(1 - p) finite
_MAX_TAIL_TERMS = 80


def link_single(spaces: list[np.ndarray]) -> list[np.ndarray]:
    """Return a single-linkage dendrogram for each space (n, dimensions) of the same n points.

    Above MAX_DENSE_POINTS, only nearest neighbors are linked, in linear memory; components that they leave unconnected
    stay separate trees.
    """
    count = len(spaces[0])
    trees = _span_all_pairs(spaces) if count <= MAX_DENSE_POINTS else map(_span_neighbors, spaces)
    return [_merge_edges(edges[lengths.argsort(kind="stable")], count) for edges, lengths in trees]


def _span_all_pairs(spaces: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Prim's algorithm. It visits each cluster's points in one run, so each point may be linked to the one before."""
    count = len(spaces[0])
    rows = np.arange(len(spaces))
    points = np.zeros((max(space.shape[1] for space in spaces), len(spaces), count), np.float32)
    for row, space in enumerate(spaces):
        points[: space.shape[1], row] = space.T
    order = np.zeros((count, len(spaces)), int)
    lengths = np.zeros((count, len(spaces)))
    nearest = np.full(points.shape[1:], np.inf, np.float32)
    visited = np.zeros(points.shape[1:], np.float32)
    for step in range(1, count):
        visited[rows, order[step - 1]] = np.inf
        offsets = points - points[:, rows, order[step - 1], None]
        nearest = np.minimum(nearest, np.einsum("ijk,ijk->jk", offsets, offsets)) + visited
        order[step] = nearest.argmin(axis=1)
        lengths[step] = nearest[rows, order[step]]
    return [(np.column_stack([order[:-1, row], order[1:, row]]), lengths[1:, row]) for row in rows]


def _span_neighbors(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial import KDTree

    count = len(points)
    distances, neighbors = KDTree(points).query(points, _NEIGHBOR_COUNT)
    row_offsets = np.arange(count + 1) * _NEIGHBOR_COUNT
    graph = csr_array((distances.ravel() + 1e-12, neighbors.ravel(), row_offsets), (count, count))
    tree = minimum_spanning_tree(graph).tocoo()
    return np.column_stack([tree.row, tree.col]), tree.data


def _merge_edges(edges: np.ndarray, count: int) -> np.ndarray:
    """Union-find over a spanning tree's edges, sorted by length."""
    parents = list(range(2 * count))
    merges = edges.tolist()
    for new_node, ends in enumerate(merges, count):
        for side in 0, 1:
            while parents[node := ends[side]] != node:
                parents[node] = parents[parents[node]]
                ends[side] = parents[node]
            parents[node] = new_node
    return np.array(merges)


def link_average(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the merges, their heights and their sizes, by nearest-neighbor chains. Overwrites `distances` (n, n)."""
    count = len(distances)
    np.fill_diagonal(distances, np.inf)
    nodes = list(range(count))
    sizes = [1] * count
    removed = np.zeros(count, distances.dtype)
    chain = [0]
    rows: list[tuple[int, int, float, int]] = []
    while len(rows) < count - 1:
        first = chain[-1]
        row = distances[first] + removed
        second = int(row.argmin())
        if len(chain) == 1 or row[second] < row[chain[-2]]:
            chain.append(second)
            continue
        second = chain[-2]
        sizes[first] += sizes[second]
        rows.append((nodes[first], nodes[second], row[second], sizes[first]))
        fraction = sizes[second] / sizes[first]
        distances[first] = (1 - fraction) * distances[first] + fraction * distances[second]
        distances[:, first] = distances[first]
        nodes[first] = count + len(rows) - 1
        removed[second] = np.inf
        chain = chain[:-2] or [first]
    table = np.array(rows)
    return table[:, :2].astype(int), table[:, 2], table[:, 3].astype(int)


def log_binomial_tail(n: int, k: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Return log10 of the probability that at least k of n trials succeed, each with probability p."""
    # The terms are summed away from the mean, where they soon vanish: below it, those of the complementary event.
    is_below_mean = k <= n * p
    k = np.where(is_below_mean, n - k + 1, k)
    p = np.where(is_below_mean, 1 - p, p)
    factorials = np.log(np.arange(n + 1).clip(1)).cumsum()
    first = factorials[n] - factorials[k] - factorials[n - k] + k * np.log(p) + (n - k) * np.log1p(-p)
    later = k[:, None] + np.arange(min(8 + 3 * int(n**0.5), _MAX_TAIL_TERMS))
    ratios = np.maximum(n - later, 0) / (later + 1) * (p / (1 - p))[:, None]
    tail = first + np.log1p(ratios.cumprod(axis=1).sum(axis=1))
    return np.where(is_below_mean, np.log1p(-np.exp(tail).clip(0, 0.999)), tail) / np.log(10)


def _order_leaves(merges: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's first position and size, in an order of the leaves that keeps every node's contiguous."""
    pairs = merges.tolist()
    sizes = [1] * count
    for left, right in pairs:
        sizes.append(sizes[left] + sizes[right])
    starts = [-1] * len(sizes)
    next_start = 0
    for node in range(len(sizes) - 1, -1, -1):
        if starts[node] < 0:
            starts[node] = next_start
            next_start += sizes[node]
        if node >= count:
            left, right = pairs[node - count]
            starts[left] = starts[node]
            starts[right] = starts[node] + sizes[left]
    return np.array(starts), np.array(sizes)


def _find_range_minima(values: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the minimum over each range of rows, from a sparse table."""
    levels = np.log2(sizes).astype(int)
    table = np.empty((levels.max() + 1, *values.shape))
    table[0] = values
    for level in range(1, len(table)):
        half = 1 << (level - 1)
        rows = len(values) - (1 << level) + 1
        np.minimum(table[level - 1, :rows], table[level - 1, half : half + rows], out=table[level, :rows])
    return np.minimum(table[levels, starts], table[levels, starts + sizes - (1 << levels)])


def label_maximal_groups(merges: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Return int (count,): each leaf's highest ancestor that scores below every merge beneath it, or else the leaf."""
    pairs = merges.tolist()
    best_scores = [np.inf] * count
    labels = list(range(count))
    for (left, right), score in zip(pairs, scores.tolist(), strict=True):
        best_beneath = min(best_scores[left], best_scores[right])
        labels.append(len(best_scores) if score < best_beneath else -1)
        best_scores.append(min(score, best_beneath))
    for node in range(len(best_scores) - 1, count - 1, -1):
        if labels[node] >= 0:
            for child in pairs[node - count]:
                labels[child] = labels[node]
    return np.array(labels[:count])


def label_meaningful_groups(spaces: list[np.ndarray], min_side: float) -> np.ndarray:
    """Return int (n, len(spaces)): each point's maximal meaningful group in each unit cube (n, dimensions).

    A group is meaningful if uniform scatter would rarely produce it. Each side of its box is at least `min_side`.
    """
    if len(spaces[0]) < 3:
        return np.arange(len(spaces[0]))[:, None].repeat(len(spaces), axis=1)
    trees = zip(spaces, link_single(spaces), strict=True)
    return np.column_stack([_label_space(points, merges, min_side) for points, merges in trees])


def _label_space(points: np.ndarray, merges: np.ndarray, min_side: float) -> np.ndarray:
    count, dimensions = points.shape
    starts, sizes = _order_leaves(merges, count)
    ordered = np.empty((count, 2 * dimensions))
    ordered[starts[:count]] = np.hstack([points, -points])
    minima = _find_range_minima(ordered, starts[count:], sizes[count:])
    volumes = np.maximum(-minima[:, dimensions:] - minima[:, :dimensions], min_side).prod(axis=1)
    scores = log_binomial_tail(count, sizes[count:], np.minimum(volumes, MAX_PROBABILITY))
    return label_maximal_groups(merges, scores, count)
