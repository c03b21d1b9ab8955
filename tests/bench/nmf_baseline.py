"""Times one scikit-learn NMF fit, optionally followed by openTSNE, and prints a JSON summary."""

import argparse
import json
import time
import warnings
from typing import Any

import h5py
import numpy as np
import scipy.sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score


def load_matrix(path: str, dtype: str, apply_tfidf: bool) -> Any:
    """Returns sparse counts, as tf-idf if `apply_tfidf`, or dense pixels scaled to [0, 1].

    With pixels in [0, 255], scikit-learn's initialization is poorly scaled, and its stopping criterion ends the fit
    after two iterations at nearly twice the error. ispnmf's result is scale-invariant.
    """
    with h5py.File(path) as file:
        matrix_node = file["X"]
        if isinstance(matrix_node, h5py.Dataset):
            return matrix_node[:].astype(dtype) / 255
        x = scipy.sparse.csr_array(
            (matrix_node["data"][:], matrix_node["indices"][:], matrix_node["indptr"][:].astype(np.int32)),
            shape=tuple(matrix_node.attrs["shape"]),
        )
    if not apply_tfidf:
        return x.astype(dtype)
    document_frequencies = np.bincount(x.indices, minlength=x.shape[1])
    x.data = ((1 + np.log(x.data)) * np.log(x.shape[0] / document_frequencies[x.indices])).astype(dtype)
    return x


def compute_relative_error(x: Any, coefficients: np.ndarray, basis: np.ndarray) -> float:
    x, h, w = x.astype(float), coefficients.astype(float), basis.astype(float)
    squared_norm = (x * x).sum()
    return float(np.sqrt((squared_norm - 2 * ((x @ w.T) * h).sum() + ((h.T @ h) * (w @ w.T)).sum()) / squared_norm))


def compute_relative_kl(x: Any, divergence: float) -> float:
    """Returns `divergence` divided by that of the mean-sample model, which is how ispnmf normalizes its objective."""
    values = (x.data if scipy.sparse.issparse(x) else x[x > 0]).astype(float)
    feature_sums = x.sum(axis=0, dtype=float)
    feature_sums = feature_sums[feature_sums > 0]
    return float(divergence / (values @ np.log(values) - feature_sums @ np.log(feature_sums / x.shape[0])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("rank", type=int)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--kl", action="store_true", help="use multiplicative updates on the KL loss")
    parser.add_argument("--tsne-jobs", type=int, help="also run PCA, openTSNE with this thread count, and k-means")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    x = load_matrix(arguments.input, arguments.dtype, apply_tfidf=not arguments.kl)

    start_time = time.perf_counter()
    model = NMF(arguments.rank, random_state=0, **({"solver": "mu", "beta_loss": 1} if arguments.kl else {}))
    coefficients = model.fit_transform(x)
    summary = {
        "seconds": time.perf_counter() - start_time,
        "error": compute_relative_error(x, coefficients, model.components_),
    }

    if arguments.kl:
        summary |= {"iterations": model.n_iter_, "objective": compute_relative_kl(x, model.reconstruction_err_**2 / 2)}

    if arguments.tsne_jobs:
        import openTSNE

        start_time = time.perf_counter()
        principal_components = PCA(50, random_state=0).fit_transform(x)
        embedding = openTSNE.TSNE(n_jobs=arguments.tsne_jobs, random_state=0).fit(principal_components)
        summary["seconds"] += time.perf_counter() - start_time
        with h5py.File(arguments.input) as file:
            labels = file["labels"][:]
        clusters = KMeans(len(set(labels)), n_init=10, random_state=0).fit_predict(np.asarray(embedding))
        summary["nmi"] = normalized_mutual_info_score(labels, clusters)
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
