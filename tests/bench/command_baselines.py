"""Python baselines of the ispnmf commands. Runs one and prints its elapsed seconds, including file I/O, as JSON."""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import anndata
import h5py
import numpy as np
from nmf_baseline import load_matrix
from sklearn.cluster import AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.decomposition import NMF, PCA, TruncatedSVD, non_negative_factorization
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

RANK, CLUSTER_COUNT = 16, 10


def load_samples(file_stem: str) -> Any:
    return load_matrix(f"{file_stem}.h5", "f4", apply_tfidf=False)


def read_dataset(file_stem: str, dataset: str) -> Any:
    with h5py.File(f"{file_stem}.h5") as file:
        return file[dataset][:]


def compute_coefficients(model_stem: str, **options: Any) -> Any:
    basis = read_dataset(model_stem, "W").T.copy()
    return non_negative_factorization(load_samples("images"), H=basis, n_components=RANK, update_H=False, **options)[0]


def classify_samples() -> Any:
    classifier = KNeighborsClassifier(10, weights="distance").fit(
        read_dataset("nmf", "H"), read_dataset("nmf", "labels")
    )
    return classifier.predict(255 * compute_coefficients("nmf"))


def search_documents() -> Any:
    basis, coefficients = read_dataset("topics", "W"), read_dataset("topics", "H")
    document_norms = np.sqrt(((coefficients @ (basis.T @ basis)) * coefficients).sum(axis=1))
    cosines = (normalize(load_samples("queries")) @ basis) @ (coefficients / document_norms[:, None]).T
    return np.argpartition(-cosines, 10, axis=1)[:, :10]


def fit_ranks() -> Any:
    x = load_samples("images")
    return [NMF(rank, init="random", random_state=seed).fit(x) for rank in (8, 16) for seed in range(2)]


def export_anndata() -> None:
    matrices: Any = {
        "obsm": {dataset: read_dataset("nmf", dataset) for dataset in ("H", "embedding")},
        "varm": {"W": read_dataset("nmf", "W")},
    }
    anndata.AnnData(obs={"label": read_dataset("nmf", "labels")}, var={"n": range(1024)}, **matrices).write_h5ad(
        "baseline.h5ad"
    )


def copy_matrix() -> None:
    with h5py.File("baseline.h5", "w") as file:
        file["X"] = read_dataset("images", "X")


BASELINES: dict[str, Callable[[], Any]] = {
    "nmf": lambda: NMF(RANK).fit(load_samples("images")),
    "sparse nmf": lambda: NMF(RANK).fit(load_samples("counts")),
    "kl": lambda: NMF(RANK, solver="mu", beta_loss=1).fit(load_samples("counts")),
    "beta": lambda: NMF(RANK, solver="mu", beta_loss=0.5, max_iter=20, tol=0).fit(load_samples("images")),
    "l1": lambda: NMF(RANK, alpha_W=1e-4, alpha_H=0, l1_ratio=1).fit(load_samples("images")),
    "svd": lambda: TruncatedSVD(RANK).fit_transform(load_samples("images")),
    "sparse svd": lambda: TruncatedSVD(RANK).fit_transform(load_samples("counts")),
    "pca": lambda: PCA(RANK).fit_transform(load_samples("images")),
    "sparse pca": lambda: PCA(RANK).fit_transform(load_samples("counts")),
    "kmeans": lambda: KMeans(CLUSTER_COUNT, n_init=10).fit(read_dataset("nmf", "embedding")),
    "linkage": lambda: AgglomerativeClustering(CLUSTER_COUNT, linkage="average").fit(read_dataset("nmf", "embedding")),
    "ncut": lambda: SpectralClustering(
        CLUSTER_COUNT, affinity="nearest_neighbors", n_neighbors=30, eigen_solver="lobpcg"
    ).fit(read_dataset("nmf", "embedding")),
    "transform": lambda: compute_coefficients("nmf"),
    "kl transform": lambda: compute_coefficients("kl", solver="mu", beta_loss=1),
    "classify": classify_samples,
    "search": search_documents,
    "rank": fit_ranks,
    "export": export_anndata,
    "convert": copy_matrix,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.chdir(sys.argv[1])
    start_time = time.perf_counter()
    BASELINES[sys.argv[2]]()
    for output_path in {"export": ["baseline.h5ad"], "convert": ["baseline.h5"]}.get(sys.argv[2], []):
        with open(output_path) as output_file:
            os.fsync(output_file)  # ispnmf also syncs its output file
    print(json.dumps({"seconds": time.perf_counter() - start_time}))
