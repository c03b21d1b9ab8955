"""Benchmarks ispnmf against scikit-learn's NMF and openTSNE, as ratios of median times on the same cores."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import h5py
import numpy as np
from harness import get_data_path, make_taskset_launcher, print_header, print_row, run_ispnmf, write_fashion_mnist

ERROR_TOLERANCE_FACTOR = 1.002  # the target error, as a multiple of the baseline's final error


@dataclass(frozen=True)
class BenchmarkCase:
    dataset: str
    rank: int
    use_double: bool = False
    force_avx2: bool = False

    def prepare_input(self, directory: Path) -> Path:
        if self.dataset == "tall":
            return write_fashion_mnist(directory, 20000, transpose=True)
        if self.dataset == "fashion":
            return write_fashion_mnist(directory)
        return get_data_path(f"{self.dataset}.h5")

    def get_fit_options(self) -> list[object]:
        options: list[object] = ["-r", self.rank, "--model", "nmf"]
        options += ["--preprocess", "tfidf"] if self.dataset == "tdt2" else []
        options += ["--precision", "double"] if self.use_double else []
        return options + (["--simd", "avx2"] if self.force_avx2 else [])

    def __str__(self) -> str:
        return f"{self.dataset}, r = {self.rank}" + ", double" * self.use_double + ", AVX2" * self.force_avx2


SUITES = {
    "headline": [BenchmarkCase("fashion", 32), BenchmarkCase("pie", 40), BenchmarkCase("tdt2", 32)],
    "others": [
        *(BenchmarkCase("pie", rank) for rank in (5, 10, 100, 200)),
        *(BenchmarkCase("tdt2", rank) for rank in (5, 10, 100)),
        BenchmarkCase("fashion", 5),
        BenchmarkCase("tall", 32),
        BenchmarkCase("pie", 40, use_double=True),
        BenchmarkCase("pie", 40, force_avx2=True),
    ],
}


def run_baseline(core_count: int, *arguments: object, script: str = "nmf_baseline.py") -> dict[str, float]:
    # Removes the OPENBLAS_* variables, which can select an older kernel and slow down the baseline.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    command = [
        *make_taskset_launcher(core_count),
        sys.executable,
        str(Path(__file__).resolve().with_name(script)),
        *map(str, arguments),
    ]
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return dict(json.loads(output))


def compare_nmf(case: BenchmarkCase, core_count: int, repeat_count: int, directory: Path) -> None:
    path, output_path = case.prepare_input(directory), directory / "fit.h5"
    baseline_runs = [
        run_baseline(core_count, path, case.rank, "--dtype", "f8" if case.use_double else "f4")
        for _ in range(repeat_count)
    ]
    baseline_seconds, baseline_error = (
        median(baseline[key] for baseline in baseline_runs) for key in ("seconds", "error")
    )

    command = ["fit", path, *case.get_fit_options(), "-o", output_path]
    default_runs = [run_ispnmf(make_taskset_launcher(core_count), *command) for _ in range(repeat_count)]
    with h5py.File(output_path) as file:
        reached_indices = np.flatnonzero(file["history/relative_error"][:] <= ERROR_TOLERANCE_FACTOR * baseline_error)
    seconds = np.nan
    if reached_indices.size > 0:
        runs = [
            run_ispnmf(make_taskset_launcher(core_count), *command, "--max-iter", reached_indices[0] + 1)
            for _ in range(max(repeat_count, 3))
        ]
        seconds = median(summary["wall_seconds"] for summary in runs)
    print_row(
        case,
        core_count,
        f"{baseline_seconds:.2f}",
        f"{seconds:.2f}",
        f"**{baseline_seconds / seconds:.1f}x**",
        f"{median(summary['wall_seconds'] for summary in default_runs):.2f}",
        f"{default_runs[0]['relative_error'] / baseline_error - 1:+.2%}",
        f"{default_runs[0]['peak_memory_bytes'] / 1e6:.0f}",
    )


def compare_structure(core_count: int, repeat_count: int, directory: Path) -> None:
    path = write_fashion_mnist(directory)
    baseline_runs = [run_baseline(core_count, path, 32, "--tsne-jobs", core_count) for _ in range(repeat_count)]
    command = ["fit", path, "-r", 32, "--clusters", 10, "--labels", "labels", "-o", directory / "fit.h5"]
    runs = [run_ispnmf(make_taskset_launcher(core_count), *command) for _ in range(repeat_count)]
    baseline_seconds, seconds = (
        median(baseline["seconds"] for baseline in baseline_runs),
        median(summary["wall_seconds"] for summary in runs),
    )
    print_row(
        core_count,
        f"{baseline_seconds:.0f}",
        f"{seconds:.1f}",
        f"**{baseline_seconds / seconds:.1f}x**",
        f"{baseline_runs[0]['nmi']:.3f}",
        f"{runs[0]['nmi']:.3f}",
        f"{runs[0]['neighbour_recall']:.3f}",
    )


def main() -> None:
    suites = [*SUITES, "structure"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=suites, default=suites)
    parser.add_argument("--cores", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for suite in arguments.suites:
            if suite == "structure":
                print_header("Cores", "Baseline s", "ispnmf s", "Ratio", "Baseline NMI", "NMI", "Recall")
                for core_count in arguments.cores:
                    compare_structure(core_count, arguments.repeats, Path(directory))
                continue
            print_header(
                "Data", "Cores", "Baseline s", "ispnmf s", "Ratio", "Default run s", "Default run error", "Peak MB"
            )
            for case in SUITES[suite]:
                for core_count in arguments.cores:
                    compare_nmf(case, core_count, arguments.repeats, Path(directory))


if __name__ == "__main__":
    main()
