"""Benchmarks the KL loss against scikit-learn, and the solvers against each other, on one core."""

from pathlib import Path

import h5py
import numpy as np
from harness import (
    get_data_path,
    make_taskset_launcher,
    print_header,
    print_row,
    run_benchmarks,
    run_ispnmf,
    write_fashion_mnist,
)
from speed import run_baseline


def read_history(path: Path, name: str) -> np.ndarray:
    with h5py.File(path) as file:
        return np.asarray(file[f"history/{name}"][:])


def benchmark_kl_loss(directory: Path) -> None:
    """Times the ispnmf process until it reaches the final divergence of scikit-learn's default fit."""
    print_header("KL, r = 32", "Baseline s", "Baseline iterations", "ispnmf s", "Iterations", "Ratio")
    output_path = directory / "fit.h5"
    for name, path in (("Fashion-MNIST", write_fashion_mnist(directory)), ("TDT2 counts", get_data_path("tdt2.h5"))):
        baseline = run_baseline(1, path, 32, "--kl")
        command = ["fit", path, "-r", 32, "--model", "nmf", "--loss", "kl", "-o", output_path]
        run_ispnmf(make_taskset_launcher(1), *command, "--max-iter", 100)
        reached_indices = np.flatnonzero(read_history(output_path, "objective") <= baseline["objective"])
        iteration_count = reached_indices[0] + 1 if reached_indices.size > 0 else 0
        seconds = (
            run_ispnmf(make_taskset_launcher(1), *command, "--max-iter", iteration_count)["wall_seconds"]
            if iteration_count > 0
            else np.nan
        )
        speedup = f"**{baseline['seconds'] / seconds:.1f}x**"
        print_row(
            name, f"{baseline['seconds']:.1f}", baseline["iterations"], f"{seconds:.2f}", iteration_count, speedup
        )


def compare_solvers(
    directory: Path, options: list[object], solvers: list[str], reference_solver: str, max_iterations: int
) -> None:
    """Times `solvers` from one initialization to the objective of `reference_solver` after `max_iterations`."""
    histories = {}
    for solver in solvers:
        output_path = directory / f"{solver}.h5"
        solver_options = ["--solver", solver, "--tol", 0, "--max-iter", max_iterations]
        run_ispnmf(make_taskset_launcher(1), "fit", *options, *solver_options, "-o", output_path)
        histories[solver] = read_history(output_path, "objective"), read_history(output_path, "seconds")
    target_objective = histories[reference_solver][0][-1]
    print_header(
        "Solver",
        f"Iterations to {target_objective:.4f}",
        "Seconds",
        "ms per iteration",
        f"Objective after {max_iterations}",
    )
    for solver, (objective, seconds) in histories.items():
        reached_indices = np.flatnonzero(objective <= target_objective)
        convergence_cells = (
            (reached_indices[0] + 1, f"{seconds[reached_indices[0]]:.2f}")
            if reached_indices.size > 0
            else ("not reached", "")
        )
        print_row(
            f"`{solver}`", *convergence_cells, f"{1e3 * seconds[-1] / max_iterations:.1f}", f"{objective[-1]:.4f}"
        )


def benchmark_plain_nmf(directory: Path) -> None:
    solvers = ["hals", "amu", "mu", "fgd", "gd", "als", "gd-cls", "anls", "pg", "pg-lm", "newton"]
    compare_solvers(
        directory, [get_data_path("coil20.h5"), "-r", 20, "--model", "nmf", "--init", "random"], solvers, "mu", 500
    )


def benchmark_structure_preserving_nmf(directory: Path) -> None:
    compare_solvers(directory, [get_data_path("orl.h5"), "-r", 40], ["hals", "amu", "mu", "fgd", "gd"], "mu", 1000)


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {"kl": benchmark_kl_loss, "plain": benchmark_plain_nmf, "structured": benchmark_structure_preserving_nmf},
    )
