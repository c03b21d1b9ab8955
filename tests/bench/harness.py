"""Shared benchmark utilities: running ispnmf with a CPU affinity, locating data sets, and printing tables."""

import argparse
import gzip
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
PROGRAM_PATH = os.environ.get("ISPNMF", str(SOURCE_DIRECTORY / "build/ispnmf"))
FASHION_MNIST_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist

Summary = dict[str, Any]


def make_taskset_launcher(core_count: int) -> list[str]:
    """Returns the command prefix that restricts a command to the first `core_count` cores of this process."""
    allowed_cores = sorted(os.sched_getaffinity(0))
    return ["taskset", "-c", ",".join(map(str, allowed_cores[:core_count]))]


def make_mpirun_launcher(process_count: int) -> list[str]:
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", str(process_count)]


def run_ispnmf(launcher: Sequence[str], *arguments: object, overwrite: bool = True) -> Summary:
    """Returns the JSON summary of the command, with its wall-clock time added as "wall_seconds"."""
    command = [*launcher, PROGRAM_PATH, *map(str, arguments), "--json", "--quiet"]
    if overwrite:
        command.append("--overwrite")
    start_time = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return {**json.loads(output), "wall_seconds": time.perf_counter() - start_time}


def get_data_path(file_name: str) -> Path:
    if "ISPNMF_DATA" not in os.environ:
        raise SystemExit(f"ISPNMF_DATA is not set: set it to the directory that contains {file_name}")
    return Path(os.environ["ISPNMF_DATA"]) / file_name


def write_fashion_mnist(directory: Path, sample_count: int = 60000, transpose: bool = False) -> Path:
    """Writes the first `sample_count` training images in the native layout, unless the file exists."""
    path = directory / f"fashion-{sample_count}{'-tall' if transpose else ''}.h5"
    if not path.exists():

        def read_idx(file_name: str, header_size: int) -> np.ndarray:
            contents = gzip.decompress((FASHION_MNIST_DIRECTORY / file_name).read_bytes())
            return np.frombuffer(contents, np.uint8, offset=header_size)

        images = read_idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:sample_count]
        with h5py.File(path, "w") as file:
            file["X"] = images.T if transpose else images
            if not transpose:
                file["labels"] = read_idx("train-labels-idx1-ubyte.gz", 8)[:sample_count]
    return path


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*column_names: str) -> None:
    print()
    print_row(*column_names)
    print("|" + "---|" * len(column_names))


def run_benchmarks(description: str | None, benchmarks: dict[str, Callable[[Path], None]]) -> None:
    """Runs the `benchmarks` that are named on the command line, each in a temporary directory."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    for name in parser.parse_args().benchmarks:
        with tempfile.TemporaryDirectory() as temporary_directory:
            benchmarks[name](Path(temporary_directory))
