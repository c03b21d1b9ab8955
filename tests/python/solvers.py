"""Tests the solvers against scikit-learn and SciPy, and the variants on public data: solvers.py PATH_TO_ISPNMF."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.optimize
from sklearn.decomposition import non_negative_factorization

PROGRAM_PATH = sys.argv[1]
CONFIG_DIRECTORY = Path(__file__).resolve().parents[2] / "configs"


class FitTestCase(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write_arrays(self, name: str, **arrays: np.ndarray) -> Path:
        with h5py.File(self.directory / name, "w") as file:
            file.update(arrays)
        return self.directory / name

    def run_fit(
        self, input_path: Path, options: str, config_name: str | None = None, output_name: str = "fit.h5"
    ) -> dict[str, Any]:
        command: list[str | Path] = [
            PROGRAM_PATH,
            "fit",
            input_path,
            *options.split(),
            "-o",
            output_name,
            "--overwrite",
            "--json",
            "-q",
            "--threads=1",
        ]
        command += ["--config", CONFIG_DIRECTORY / f"{config_name}.conf"] if config_name else []
        summary = json.loads(subprocess.run(command, cwd=self.directory, check=True, stdout=subprocess.PIPE).stdout)
        with h5py.File(self.directory / output_name) as file:
            return {**summary, "W": file["W"][:].astype(float), "H": file["H"][:].astype(float)}


class ReferenceSolverTest(FitTestCase):
    def setUp(self) -> None:
        super().setUp()
        rng = np.random.default_rng(0)
        self.x, self.w, self.h = 5 * rng.random((40, 25)) + 0.1, rng.random((25, 4)), rng.random((40, 4))
        self.input_path = self.write_arrays("data.h5", X=self.x)
        self.write_arrays("init.h5", W=self.w, H=self.h)
        self.options = "-r 4 --model nmf --init init.h5 --precision double --tol 0"

    def test_multiplicative_updates_match_scikit_learn(self) -> None:
        warnings.simplefilter("ignore")
        for beta, iteration_count in itertools.product((2, 1, 0, 0.5, 3), (1, 30)):
            result = self.run_fit(
                self.input_path, f"{self.options} --solver mu --loss {beta} --max-iter {iteration_count}"
            )
            initialization = {"W": self.h.copy(), "H": self.w.T.copy(), "init": "custom", "n_components": 4}
            h, wt, _ = non_negative_factorization(
                self.x, **initialization, solver="mu", beta_loss=beta, tol=0, max_iter=iteration_count
            )
            np.testing.assert_allclose(result["H"] @ result["W"].T, h @ wt, rtol=1e-8)

    def test_anls_matches_scipy_nnls(self) -> None:
        result = self.run_fit(self.input_path, f"{self.options} --solver anls --max-iter 3")
        w = self.w
        for _ in range(3):
            h = np.array([scipy.optimize.nnls(w, sample)[0] for sample in self.x])
            w = np.array([scipy.optimize.nnls(h, feature)[0] for feature in self.x.T])
        np.testing.assert_allclose(result["H"] @ result["W"].T, h @ w.T, rtol=1e-7)


def load_public_data(name: str, *datasets: str) -> tuple[Any, ...]:
    path = Path(os.environ.get("ISPNMF_DATA", "")) / f"{name}.h5"
    if not path.exists():
        raise unittest.SkipTest(f"ISPNMF_DATA does not contain {name}.h5")
    with h5py.File(path) as file:
        return path, *(file[dataset][:] for dataset in datasets)


def normalize_columns(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=0)


class PublicDataTest(FitTestCase):
    def test_graph_nmf_reaches_published_nmi(self) -> None:
        for name, published_nmi in (("coil20", 0.875), ("pie", 0.886)):
            _, x, labels = load_public_data(name, "X", "labels")
            permutation = np.random.default_rng(0).permutation(len(x))
            input_path, class_count = (
                self.write_arrays("data.h5", X=x[permutation], labels=labels[permutation]),
                len(set(labels)),
            )
            nmi = self.run_fit(input_path, f"-r {class_count} --clusters {class_count} --labels labels", "graph")["nmi"]
            print(f"Graph NMF on {name}: NMI {nmi:.3f}")
            self.assertGreaterEqual(nmi, published_nmi - 0.02)

    def test_l1_penalty_recovers_swimmer_parts(self) -> None:
        path, x = load_public_data("swimmer", "X")
        # A part is a set of pixels with the same nonzero pattern across all samples.
        patterns, part_indices = np.unique(x.T > 0, axis=0, return_inverse=True)
        parts = normalize_columns(
            np.array([part_indices.ravel() == p for p in np.flatnonzero(patterns.any(axis=1))], float).T
        )
        self.assertEqual(parts.shape[1], 17)
        max_cosines = (parts.T @ self.run_fit(path, "-r 17", "parts")["W"]).max(axis=1)
        print(f"Swimmer: {(max_cosines > 0.99).sum()} parts recovered; the minimum cosine is {max_cosines.min():.4f}")
        self.assertGreater(max_cosines.min(), 0.99)

    def test_local_nmf_reduces_component_radius(self) -> None:
        (path,) = load_public_data("cbcl")
        pixel_coordinates = np.indices((19, 19)).reshape(2, -1)

        def compute_mean_radius(w: np.ndarray) -> float:
            pixel_weights = w / w.sum(axis=0)
            return np.sqrt(
                (pixel_coordinates**2 @ pixel_weights - (pixel_coordinates @ pixel_weights) ** 2).sum(axis=0)
            ).mean()

        plain_radius, local_radius = (
            compute_mean_radius(self.run_fit(path, "-r 49 --model nmf")["W"]),
            compute_mean_radius(self.run_fit(path, "-r 49", "local")["W"]),
        )
        print(f"CBCL: the mean component radius is {local_radius:.2f} pixels, against plain NMF's {plain_radius:.2f}")
        self.assertLess(local_radius, 0.8 * plain_radius)

    def test_minimum_volume_reduces_endmember_angle(self) -> None:
        path, endmembers = load_public_data("samson", "endmembers")
        endmembers = normalize_columns(endmembers.T if len(endmembers) == 3 else endmembers)

        def compute_mean_angle(w: np.ndarray) -> float:
            angles = np.degrees(np.arccos(np.minimum(1, endmembers.T @ w)))
            return angles[scipy.optimize.linear_sum_assignment(angles)].mean()

        plain_angle = min(
            compute_mean_angle(self.run_fit(path, f"-r 3 --model nmf --normalize {normalization}")["W"])
            for normalization in ("none", "l2")
        )
        minimum_volume_angle = compute_mean_angle(self.run_fit(path, "-r 3", "minimum-volume")["W"])
        print(f"Samson: {minimum_volume_angle:.1f} degrees from the endmembers, against plain NMF's {plain_angle:.1f}")
        self.assertLess(minimum_volume_angle, plain_angle)

    def test_fisher_penalty_improves_classification_accuracy(self) -> None:
        _, x, labels = load_public_data("yale", "X", "labels")
        accuracies: dict[str, list[float]] = {"plain": [], "fisher": []}
        for seed in range(5):
            permutation = np.random.default_rng(seed).permutation(len(x))
            train_indices = np.concatenate([permutation[labels[permutation] == subject][:5] for subject in set(labels)])
            test_indices = np.setdiff1d(permutation, train_indices)
            input_path, all_samples_path = (
                self.write_arrays("train.h5", X=x[train_indices], labels=labels[train_indices]),
                self.write_arrays("all.h5", X=x),
            )
            for name, scores in accuracies.items():
                config_name = "fisher" if name == "fisher" else None
                self.run_fit(input_path, "-r 30 --model nmf --normalize l2 --labels labels", config_name, "model.h5")
                h = normalize_columns(
                    self.run_fit(all_samples_path, "-r 30 --model nmf --init model.h5 --fix-w all")["H"].T
                ).T
                scores.append(
                    np.mean(
                        labels[train_indices][(h[test_indices] @ h[train_indices].T).argmax(axis=1)]
                        == labels[test_indices]
                    )
                )
        plain_accuracy, fisher_accuracy = np.mean(accuracies["plain"]), np.mean(accuracies["fisher"])
        print(f"Yale: {fisher_accuracy:.1%} accuracy, against plain NMF's {plain_accuracy:.1%}")
        self.assertGreater(fisher_accuracy, plain_accuracy)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], "-v", *sys.argv[2:]])
