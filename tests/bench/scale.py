"""Benchmarks large fits: sampled pairs, a million samples, over 2^31 entries, and communication volume."""

from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from harness import make_mpirun_launcher, print_header, print_row, run_benchmarks, run_ispnmf, write_fashion_mnist

CLUSTERING_OPTIONS = ["-r", "32", "--clusters", "10", "--labels", "labels"]


def compare_pair_modes(directory: Path) -> None:
    print_header("Pairs, 20,000 Fashion-MNIST images", "Seconds", "NMI", "Objective")
    command = ["fit", write_fashion_mnist(directory, 20000), *CLUSTERING_OPTIONS, "-o", directory / "fit.h5"]
    for pair_mode in ("exact", "sampled"):
        summary = run_ispnmf(make_mpirun_launcher(2), *command, "--pairs", pair_mode)
        print_row(pair_mode, f"{summary['wall_seconds']:.1f}", f"{summary['nmi']:.4f}", f"{summary['objective']:.3f}")


def benchmark_million_samples(directory: Path) -> None:
    """The large fit uses a 180 s checkpoint interval, so that it writes one checkpoint whose time is reported."""
    print_header("Samples", "Seconds", "Total GB", "NMI", "Recall", "Neighbours s", "Iterations s", "Checkpoint s")
    for sample_count, checkpoint_interval in ((100_000, 600), (1_000_000, 180)):
        input_path = directory / "data.h5"
        run_ispnmf(make_mpirun_launcher(2), "generate", "--kind", "counts", "--samples", sample_count, "-o", input_path)
        command = ["fit", input_path, *CLUSTERING_OPTIONS, "-o", directory / "fit.h5"]
        summary = run_ispnmf(make_mpirun_launcher(2), *command, "--checkpoint-every", checkpoint_interval)
        phase_seconds = summary["times"]
        print_row(
            f"{sample_count:,}",
            f"{summary['wall_seconds']:.1f}",
            f"{2 * summary['peak_memory_bytes'] / 1e9:.2f}",
            f"{summary['nmi']:.3f}",
            f"{summary['neighbour_recall']:.3f}",
            *(f"{phase_seconds.get(phase, 0):.1f}" for phase in ("neighbours", "iterations", "checkpoints")),
        )


def compute_relative_error(input_file: h5py.File, result_file: h5py.File) -> float:
    """Returns |X - H W'| / |X|, computed in double precision in blocks of 4,096 samples."""
    w, x = result_file["W"][:].astype(float), input_file["X"]
    squared_residual = squared_norm = 0.0
    for first_row in range(0, len(result_file["H"]), 4096):
        h = result_file["H"][first_row : first_row + 4096].astype(float)
        if isinstance(x, h5py.Dataset):
            block = x[first_row : first_row + len(h)].astype(float)
        else:
            row_offsets = x["indptr"][first_row : first_row + len(h) + 1]
            block = np.zeros((len(h), len(w)))
            entry_range = slice(row_offsets[0], row_offsets[-1])
            row_indices = np.repeat(np.arange(len(h)), np.diff(row_offsets))
            block[row_indices, x["indices"][entry_range]] = x["data"][entry_range]
        block_squared_norm = np.vdot(block, block)
        squared_norm += block_squared_norm
        squared_residual += block_squared_norm - 2 * np.vdot(block @ w, h) + np.vdot(h.T @ h, w.T @ w)
    return float(np.sqrt(squared_residual / squared_norm))


def benchmark_64_bit_indices(directory: Path) -> None:
    """Fits over 2^31 stored entries on one process. Requires 18 GB of memory and 18 GB of disk space."""
    print_header("Storage", "Stored entries", "Seconds", "Reported error", "Recomputed error")
    for kind, shape_options in (("images", ["--features", 1024]), ("counts", ["--features", 2048, "--density", 0.5])):
        input_path, output_path = directory / "data.h5", directory / "fit.h5"
        generate_summary = run_ispnmf(
            [], "generate", "--kind", kind, "--samples", 2_110_000, *shape_options, "--noise", 0.5, "-o", input_path
        )
        summary = run_ispnmf(
            [], "fit", input_path, "--model", "nmf", "-r", 4, "--init", "random", "--max-iter", 3, "-o", output_path
        )
        with h5py.File(input_path) as input_file, h5py.File(output_path) as result_file:
            error = compute_relative_error(input_file, result_file)
        print_row(
            kind,
            f"{generate_summary['stored']:,}",
            f"{summary['wall_seconds']:.0f}",
            f"{summary['relative_error']:.7f}",
            f"{error:.7f}",
        )
        input_path.unlink()


def benchmark_large_transfers(directory: Path) -> None:
    """Writes and continues a fit with over 2 GiB of H per process. Needs 14 GB of memory and 36 GB of disk space."""
    sample_count, rank = 2_200_000, 256
    input_path, output_path = directory / "data.mtx", directory / "fit.h5"
    row_indices = np.linspace(0, sample_count - 1, 1024).astype(int)
    entries = "".join(f"{row + 1} {index % rank + 1} {index % 5 + 1}\n" for index, row in enumerate(row_indices))
    input_path.write_text(f"%%MatrixMarket matrix coordinate integer general\n{sample_count} {rank} 1024\n{entries}")
    command = ["fit", input_path, "--model", "nmf", "--init", "random", "--precision", "double", "-r", rank]
    print_header("Iterations", "GiB of H per process", "Seconds", "Reported error", "Recomputed error")
    for iteration_count in (1, 2):
        options = ["--max-iter", iteration_count, "-o", output_path]
        summary = run_ispnmf(make_mpirun_launcher(2), *command, *options, overwrite=False)
        x = np.zeros((1024, rank))
        x[np.arange(1024), np.arange(1024) % rank] = np.arange(1024) % 5 + 1
        with h5py.File(output_path) as result_file:
            error = np.linalg.norm(x - result_file["H"][row_indices] @ result_file["W"][:].T) / np.linalg.norm(x)
        print_row(
            summary["iterations"],
            f"{sample_count * rank * 8 / 2 / 2**30:.2f}",
            f"{summary['wall_seconds']:.0f}",
            f"{summary['relative_error']:.7f}",
            f"{error:.7f}",
        )


def write_traffic_inputs(directory: Path) -> dict[str, Path]:
    """Writes Fashion-MNIST in its random order and sorted by class, and the latter as a sparse matrix."""
    paths = {"shuffled": write_fashion_mnist(directory), "sorted": directory / "sorted.h5"}
    paths["sorted, sparse"] = directory / "sparse.npz"
    with h5py.File(paths["shuffled"]) as input_file, h5py.File(paths["sorted"], "w") as output_file:
        output_file["X"] = images = input_file["X"][:][np.argsort(input_file["labels"][:], kind="stable")]
    scipy.sparse.save_npz(paths["sorted, sparse"], scipy.sparse.csr_array(images), compressed=False)
    return paths


def measure_communication(directory: Path) -> None:
    """Counts what the busiest process sends. An iteration is the difference of a 3- and a 2-iteration run."""
    print_header("Input", "Processes", "Messages", "Collectives", "Iteration, of Y", "Search, of X")
    paths = write_traffic_inputs(directory)
    cases = [("shuffled", 4), ("shuffled", 16), ("shuffled", 64), ("sorted", 16), ("sorted, sparse", 16)]
    with h5py.File(paths["sorted"]) as file:
        sample_count, entry_count, nonzero_count = len(file["X"]), file["X"].size, np.count_nonzero(file["X"])
    for input_name, process_count in cases:
        command = ["fit", paths[input_name], "-r", 32, "--threads", 1, "-o", directory / "fit.h5"]
        short_run, long_run = (
            run_ispnmf(make_mpirun_launcher(process_count), *command, "--max-iter", max_iterations)["communication"]
            for max_iterations in (2, 3)
        )
        iteration = {key: long_run["iterations"][key] - count for key, count in short_run["iterations"].items()}
        data_bytes = 8 * nonzero_count if "sparse" in input_name else 4 * entry_count
        print_row(
            input_name,
            process_count,
            iteration["messages"],
            iteration["collectives"],
            f"{iteration['bytes'] / (4 * 32 * sample_count):.1%}",
            f"{long_run['neighbours']['bytes'] / data_bytes:.1%}",
        )


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {
            "sampled": compare_pair_modes,
            "million": benchmark_million_samples,
            "traffic": measure_communication,
            "past-32-bits": benchmark_64_bit_indices,
            "past-2-gib": benchmark_large_transfers,
        },
    )
