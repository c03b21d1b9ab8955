"""Times every command, model, loss and solver, and any Python baseline, on one core with inputs of two sizes."""

import argparse
import os
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from typing import NamedTuple

from harness import PROGRAM_PATH, make_taskset_launcher, print_header, print_row, run_ispnmf
from speed import run_baseline


class BenchmarkCase(NamedTuple):
    command: str
    baseline_name: str = ""  # a key of BASELINES in command_baselines.py
    timed_phase: str = ""  # if set, only this phase is timed


NMF_COMMAND = "fit images.h5 -r 16 --model nmf"
FIXED_ITERATION_OPTIONS = "--max-iter 20 --tol 0"
CASES = {
    "nmf": BenchmarkCase(NMF_COMMAND, "nmf"),
    "nmf, sparse": BenchmarkCase("fit counts.h5 -r 16 --model nmf", "sparse nmf"),
    "kl, sparse": BenchmarkCase("fit counts.h5 -r 16 --model nmf --loss kl", "kl"),
    "beta 0.5, 20 iterations": BenchmarkCase(f"{NMF_COMMAND} --loss 0.5 {FIXED_ITERATION_OPTIONS}", "beta"),
    "l1-h": BenchmarkCase(f"{NMF_COMMAND} --l1-h 0.05", "l1"),
    "svd": BenchmarkCase("fit images.h5 -r 16 --model svd", "svd"),
    "svd, sparse": BenchmarkCase("fit counts.h5 -r 16 --model svd", "sparse svd"),
    "pca": BenchmarkCase("fit images.h5 -r 16 --model pca", "pca"),
    "pca, sparse": BenchmarkCase("fit counts.h5 -r 16 --model pca", "sparse pca"),
    **{
        f"clusterer {name}": BenchmarkCase(f"{NMF_COMMAND} --clusters 10 --clusterer {name}", name, "clusters")
        for name in ("kmeans", "linkage", "ncut")
    },
    "rank": BenchmarkCase("rank images.h5 --ranks 8,16 --restarts 2", "rank"),
    "transform": BenchmarkCase("transform nmf.h5 images.h5", "transform"),
    "transform, kl": BenchmarkCase("transform kl.h5 images.h5", "kl transform"),
    "classify": BenchmarkCase("classify nmf.h5 images.h5", "classify"),
    "search, 1,000 queries": BenchmarkCase("search topics.h5 --queries queries.h5", "search"),
    "export": BenchmarkCase("export nmf.h5 -o out.h5ad", "export"),
    "convert": BenchmarkCase("convert images.h5", "convert"),
    "isp, sampled pairs": BenchmarkCase("fit images.h5 -r 16 --pairs sampled"),
    "transform, isp": BenchmarkCase("transform isp.h5 images.h5"),
    "subspace": BenchmarkCase("subspace planes.h5 --clusters 10"),
    "report": BenchmarkCase("report isp.h5 -o out.html"),
    "generate": BenchmarkCase("generate --samples {sample_count}"),
    "info": BenchmarkCase("info isp.h5"),
    "semi, 20 iterations": BenchmarkCase(f"{NMF_COMMAND} --model semi {FIXED_ITERATION_OPTIONS}"),
    "missing, 20 iterations": BenchmarkCase(
        f"fit counts.h5 -r 16 --model nmf --missing absent {FIXED_ITERATION_OPTIONS}"
    ),
    "graph, 20 iterations": BenchmarkCase(f"{NMF_COMMAND} --graph 10 {FIXED_ITERATION_OPTIONS}"),
    **{
        f"solver {name}, 20 iterations": BenchmarkCase(f"{NMF_COMMAND} --solver {name} {FIXED_ITERATION_OPTIONS}")
        for name in ("hals", "amu", "mu", "fgd", "gd", "als", "gd-cls", "anls", "pg", "pg-lm", "newton")
    },
}


def generate_inputs(sample_count: int) -> None:
    for command in (
        f"generate -o images.h5 --samples {sample_count} --seed 7",
        f"generate -o counts.h5 --samples {sample_count} --seed 7 --kind counts",
        f"generate -o planes.h5 --samples {sample_count} --seed 7 --kind subspaces",
        "generate -o queries.h5 --samples 1000 --seed 7 --kind counts --density 0.005",
        f"{NMF_COMMAND} -o nmf.h5",
        f"{NMF_COMMAND} --loss kl --max-iter 20 -o kl.h5",
        "fit images.h5 -r 16 --clusters 10 --pairs sampled -o isp.h5",
        "fit counts.h5 -r 16 --model nmf -o topics.h5",
    ):
        run_ispnmf([], *command.split())


def measure_startup_time() -> float:
    command = [*make_taskset_launcher(1), PROGRAM_PATH, "--version"]
    return min(timeit.repeat(lambda: subprocess.run(command, check=True, capture_output=True), number=1, repeat=10))


def measure_min_time(time_run: Callable[[], float]) -> float:
    """Returns the time of one run if it exceeds one second, and otherwise the minimum of three runs."""
    seconds = time_run()
    return seconds if seconds > 1 else min(seconds, time_run(), time_run())


def time_case(case: BenchmarkCase, sample_count: int, startup_seconds: float) -> tuple[float, float | None]:
    """Returns the seconds of ispnmf and of the baseline for `case`, both excluding process start-up."""
    arguments = case.command.format(sample_count=sample_count).split()
    if "-o" not in arguments and arguments[0] not in ("search", "info"):
        arguments += ["-o", "out.h5"]

    def time_ispnmf() -> float:
        summary = run_ispnmf(make_taskset_launcher(1), *arguments)
        if case.timed_phase:
            return float(summary["times"][case.timed_phase])
        return float(summary["wall_seconds"] - startup_seconds)

    def time_baseline() -> float:
        return run_baseline(1, os.getcwd(), case.baseline_name, script="command_baselines.py")["seconds"]

    return measure_min_time(time_ispnmf), measure_min_time(time_baseline) if case.baseline_name else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2000, help="the smaller sample count; the larger is 10 times it")
    parser.add_argument("--only", nargs="+", default=[""], help="name prefixes of the cases to run")
    arguments = parser.parse_args()
    sample_counts = (arguments.samples, 10 * arguments.samples)
    cases = {name: case for name, case in CASES.items() if name.startswith(tuple(arguments.only))}
    results = []
    startup_seconds = measure_startup_time()
    print(f"Start-up takes {startup_seconds:.3f} s")
    for sample_count in sample_counts:
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            generate_inputs(sample_count)
            results.append([time_case(case, sample_count, startup_seconds) for case in cases.values()])
    print_header(
        "Job",
        *(
            column_name
            for sample_count in sample_counts
            for column_name in (f"{sample_count:,} samples, s", "Speed-up")
        ),
        "Growth",
    )
    for name, *case_timings in zip(cases, *results, strict=True):
        cells = [
            cell
            for seconds, baseline_seconds in case_timings
            for cell in (f"{seconds:.3f}", f"{baseline_seconds / seconds:.1f}×" if baseline_seconds else "")
        ]
        print_row(name, *cells, f"{case_timings[1][0] / case_timings[0][0]:.1f}×")


if __name__ == "__main__":
    main()
