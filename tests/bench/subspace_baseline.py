"""NumPy baseline of MF-LDLRR in reduced coordinates. Prints its accuracy, iteration count and CPU seconds as JSON.

subspace_baseline.py DATA.h5 CLUSTERS float64|float32 ROW_SPACE
"""

import json
import sys
import time

import h5py
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_matrix, diags
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix

LAMBDA = 2.0
NEIGHBOUR_COUNT = 30


def apply_logdet_prox(a: np.ndarray, mu: float) -> np.ndarray:
    """Minimizes log(1 + s^2) + mu / 2 (s - a)^2 over s by Newton's method. It is convex for mu > 1/4."""
    s = a * mu / (mu + 2)
    for _ in range(20):
        s = s - (2 * s / (1 + s**2) + mu * (s - a)) / (2 * (1 - s**2) / (1 + s**2) ** 2 + mu)
    return s


def compute_representation(x: np.ndarray, rank: int, row_space_dimension: int) -> tuple[np.ndarray, int]:
    """Returns V sqrt(s) and the ADMM iteration count. The samples are the columns of `x`."""
    x = x * (6.4 * rank / x.shape[1]) ** 0.5 / np.linalg.norm(x, axis=0)
    eigenvalues, basis = np.linalg.eigh(x @ x.T)
    leading_indices = np.flatnonzero(eigenvalues > 1e-12 * eigenvalues[-1])[::-1][:row_space_dimension]
    x, sigma = basis[:, leading_indices].T @ x, np.sqrt(eigenvalues[leading_indices])[:, None]
    n, e, y1, y2 = (np.zeros_like(x) for _ in range(4))
    n[:rank] = x[:rank] / sigma[:rank]
    v, mu, iteration_count, residual = n[:rank].T, 1.0, 0, 1.0
    while residual >= 1e-4 and iteration_count < 300:
        m = n + y2 / mu
        u = np.linalg.qr(m @ v)[0]
        b = u.T @ m
        eigenvalues, w = np.linalg.eigh(b @ b.T)
        a = np.sqrt(np.maximum(eigenvalues, 1e-14 * eigenvalues[-1]))
        s = apply_logdet_prox(a, mu)
        v = b.T @ (w / a)
        z = (u @ w * s) @ v.T
        n = (sigma * (x - e + y1 / mu) + z - y2 / mu) / (1 + sigma**2)
        reconstruction_residual = x - sigma * n
        g = reconstruction_residual + y1 / mu
        e = g * np.maximum(0, 1 - LAMBDA / (mu * np.linalg.norm(g, axis=0)))
        r1, r2 = reconstruction_residual - e, n - z
        y1 += mu * r1
        y2 += mu * r2
        mu, iteration_count = 1.1 * mu, iteration_count + 1
        residual = max(float(np.linalg.norm(r1) / np.linalg.norm(x)), float(np.linalg.norm(r2)) / rank**0.5)
    return v * np.sqrt(s), iteration_count


def compute_normalized_cut(points: np.ndarray, cluster_count: int) -> np.ndarray:
    points = points / np.linalg.norm(points, axis=1, keepdims=True)
    cosines = np.abs(points @ points.T)
    np.fill_diagonal(cosines, 0)
    neighbour_indices = np.argpartition(-cosines, NEIGHBOUR_COUNT, axis=1)[:, :NEIGHBOUR_COUNT]
    weights = np.take_along_axis(cosines, neighbour_indices, axis=1).astype(float) ** 4
    graph = csr_matrix(
        (weights.ravel(), neighbour_indices.ravel(), np.arange(0, neighbour_indices.size + 1, NEIGHBOUR_COUNT)),
        cosines.shape,
    )
    graph = graph + graph.T
    degree_scaling = diags(np.asarray(graph.sum(axis=1)).ravel() ** -0.5)
    eigenvectors = eigsh(degree_scaling @ graph @ degree_scaling, cluster_count, which="LA", tol=1e-5)[1]
    eigenvectors /= np.linalg.norm(eigenvectors, axis=1, keepdims=True)
    return KMeans(cluster_count, n_init=10, random_state=0).fit_predict(eigenvectors)


def main() -> None:
    path, cluster_count, dtype, row_space_dimension = sys.argv[1:]
    with h5py.File(path) as file:
        x, labels = file["X"][:].T.astype(dtype), file["labels"][:]
    start_time = time.process_time()
    points, iteration_count = compute_representation(x, 10 * int(cluster_count), int(row_space_dimension))
    predicted_labels = compute_normalized_cut(points, int(cluster_count))
    seconds = time.process_time() - start_time
    contingency = contingency_matrix(labels, predicted_labels)
    accuracy = contingency[linear_sum_assignment(-contingency)].sum() / len(labels)
    print(json.dumps({"accuracy": accuracy, "iterations": iteration_count, "cpu_seconds": seconds}))


if __name__ == "__main__":
    main()
