"""Measures the results in docs/subspace.md. All but `growth` require yaleb.h5 in ISPNMF_DATA, `outliers` coil20.h5 too.

table     error and time of the four methods on Extended Yale B, by subject count
speed     time on all 38 subjects, against NumPy on the same core
outliers  ROC AUC of the outlier score on injected images
growth    time against the number of generated samples, on two processes
"""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from harness import (
    Summary,
    get_data_path,
    make_mpirun_launcher,
    make_taskset_launcher,
    print_header,
    print_row,
    run_benchmarks,
    run_ispnmf,
)
from scipy.ndimage import zoom
from sklearn.metrics import roc_auc_score

METHODS = ("mf-ldlrr", "lrr", "lrsc", "ssc")
HELD_OUT_SUBJECTS = np.arange(21, 39)  # the defaults were tuned on subjects 1 to 20
TRIAL_COUNTS = {2: 20, 3: 20, 5: 10, 8: 6, 10: 6, 38: 5}


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_subspace(input_path: Path, cluster_count: int, *options: object, launcher: Sequence[str] = ()) -> Summary:
    """Returns the JSON summary of `ispnmf subspace`, with its CPU time added as "cpu_seconds"."""
    start_cpu_seconds = get_child_cpu_seconds()
    arguments = [
        "--clusters",
        cluster_count,
        "--labels",
        "labels",
        "--threads",
        1,
        "-o",
        input_path.with_name("out.h5"),
    ]
    summary = run_ispnmf(launcher or make_taskset_launcher(1), "subspace", input_path, *arguments, *options)
    return {**summary, "cpu_seconds": get_child_cpu_seconds() - start_cpu_seconds}


def compute_error_percent(summary: Summary) -> float:
    return 100 * (1 - summary["accuracy"])


def load_faces(subject_count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Returns the images and labels of `subject_count` random held-out subjects, or of all subjects if it is 38."""
    with h5py.File(get_data_path("yaleb.h5")) as file:
        x, labels = file["X"][:], file["labels"][:]
    is_selected = np.isin(
        labels, labels if subject_count == 38 else rng.choice(HELD_OUT_SUBJECTS, subject_count, replace=False)
    )
    return x[is_selected], labels[is_selected].astype(int)


def write_shuffled_samples(path: Path, x: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Path:
    permutation = rng.permutation(len(x))
    with h5py.File(path, "w") as file:
        file["X"], file["labels"] = x[permutation], labels[permutation]
    return path


def write_trial_input(directory: Path, subject_count: int, trial_index: int) -> Path:
    rng = np.random.default_rng([subject_count, trial_index])
    return write_shuffled_samples(directory / "faces.h5", *load_faces(subject_count, rng), rng)


def compare_methods(directory: Path) -> None:
    print("\nMean / median error in %, and mean CPU seconds. SSC runs once on all 38.")
    print_header("Subjects", "Trials", *METHODS)
    for subject_count, trial_count in TRIAL_COUNTS.items():
        runs: dict[str, list[Summary]] = {method: [] for method in METHODS}
        for trial_index in range(trial_count):
            input_path = write_trial_input(directory, subject_count, trial_index)
            for method in METHODS[: 3 if subject_count == 38 and trial_index > 0 else 4]:
                runs[method].append(run_subspace(input_path, subject_count, "--method", method, "--seed", trial_index))
        cells = []
        for summaries in runs.values():
            errors, seconds = (
                [compute_error_percent(summary) for summary in summaries],
                [summary["cpu_seconds"] for summary in summaries],
            )
            cells.append(f"{np.mean(errors):.2f} / {np.median(errors):.2f} ({np.mean(seconds):.2f} s)")
        print_row(subject_count, trial_count, *cells)


def compare_with_numpy(directory: Path) -> None:
    input_path = write_trial_input(directory, 38, 0)

    def run_baseline(precision: str, row_space_dimension: int) -> Summary:
        script = Path(__file__).with_name("subspace_baseline.py")
        command = [
            *make_taskset_launcher(1),
            sys.executable,
            str(script),
            str(input_path),
            "38",
            precision,
            str(row_space_dimension),
        ]
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout)

    print_header("Program", "Precision", "Row space", "Iterations", "Error %", "CPU seconds")
    for precision, dtype, row_space_dimension in (("single", "float32", 760), ("double", "float64", 2016)):
        ispnmf_summary = run_subspace(input_path, 38, "--precision", precision, "--row-space", row_space_dimension)
        for name, result in (("ispnmf", ispnmf_summary), ("NumPy", run_baseline(dtype, row_space_dimension))):
            cells = result["iterations"], f"{compute_error_percent(result):.2f}", f"{result['cpu_seconds']:.1f}"
            print_row(name, precision, row_space_dimension, *cells)


def measure_outlier_detection(directory: Path) -> None:
    with h5py.File(get_data_path("coil20.h5")) as file:
        object_images = file["X"][:].reshape(-1, 32, 32)
    aucs_by_method: dict[str, list[float]] = {method: [] for method in METHODS[:3]}
    for trial_index in range(20):
        rng = np.random.default_rng(trial_index)
        x, labels = load_faces(5, rng)
        outliers = zoom(rng.choice(object_images, 32, replace=False), (1, 48 / 32, 42 / 32), order=1).reshape(32, -1)
        # Scales each outlier to the norm of a random face, so that the norm does not identify it.
        face_norms = rng.choice(np.linalg.norm(x.astype(float), axis=1), 32)
        outliers *= (face_norms / np.linalg.norm(outliers, axis=1))[:, None]
        input_path = write_shuffled_samples(
            directory / "mixed.h5", np.vstack([x, outliers]), np.r_[labels, [0] * 32], rng
        )
        for method, aucs in aucs_by_method.items():
            run_subspace(input_path, 5, "--method", method)
            with h5py.File(directory / "out.h5") as file:
                aucs.append(roc_auc_score(file["labels"][:] == 0, file["outlier_score"][:]))
    print_header("Method", "Mean AUC", "Min AUC")
    for method, aucs in aucs_by_method.items():
        print_row(method, f"{np.mean(aucs):.3f}", f"{min(aucs):.3f}")


def measure_growth(directory: Path) -> None:
    print_header("Samples", "Iterations", "Neighbours", "Error %", "CPU seconds", "Wall seconds", "By phase")
    for sample_count in (20_000, 200_000):
        input_path = directory / "points.h5"
        run_ispnmf([], "generate", "--kind", "subspaces", "--samples", sample_count, "-o", input_path)
        result = run_subspace(input_path, 10, launcher=make_mpirun_launcher(2))
        phase_times = ", ".join(
            f"{name} {result['times'][name]:.1f}" for name in ("iterations", "neighbours", "clusters")
        )
        search_description = f"{result['neighbours']}, recall {result['neighbour_recall']:.2f}"
        times = f"{result['cpu_seconds']:.1f}", f"{result['wall_seconds']:.1f}"
        print_row(
            f"{sample_count:,}",
            result["iterations"],
            search_description,
            f"{compute_error_percent(result):.2f}",
            *times,
            phase_times,
        )


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {
            "table": compare_methods,
            "speed": compare_with_numpy,
            "outliers": measure_outlier_detection,
            "growth": measure_growth,
        },
    )
