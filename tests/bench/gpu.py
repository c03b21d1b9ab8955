"""Benchmarks --device gpu against the CPU, the memory bandwidth, and HALS in PyTorch on the same GPU."""

import time
from pathlib import Path

import h5py
import numpy as np
import torch
from harness import Summary, print_header, print_row, run_benchmarks, run_ispnmf, write_fashion_mnist

RANK = 32


def run_fit(path: Path, device: str, *options: object) -> Summary:
    """Returns the summary, with the result's "history" and "times", and the "seconds" after loading."""
    output_path = path.with_name("fit.h5")
    summary = run_ispnmf([], "fit", path, "-o", output_path, "--device", device, *options)
    with h5py.File(output_path) as file:
        summary["history"] = {name: values[:] for name, values in file["history"].items()}
        summary["times"] = dict(file["times"].attrs)
    summary["seconds"] = sum(seconds for phase, seconds in summary["times"].items() if phase not in ("read", "write"))
    return summary


def get_iteration_seconds(summary: Summary) -> float:
    return float(np.median(np.diff(summary["history"]["seconds"])))


def generate_input(directory: Path, sample_count: int, feature_count: int, *options: object) -> Path:
    path = directory / "data.h5"
    run_ispnmf([], "generate", "-o", path, "--samples", sample_count, "--features", feature_count, *options)
    return path


def benchmark_pairs(directory: Path) -> None:
    print_header("Samples", "Seconds per iteration", "Unordered pairs per second")
    for sample_count in (60_000, 1_000_000):
        path = generate_input(directory, sample_count, 64)
        options = ["-r", RANK, "--pairs", "exact", "--neighbours", "exact", "--max-iter", 4]
        seconds = get_iteration_seconds(run_fit(path, "gpu", *options))
        print_row(sample_count, f"{seconds:.4f}", f"{sample_count**2 / 2 / seconds:.3g}")


def benchmark_default_model(directory: Path) -> None:
    print_header("Device", "Seconds after loading", "Iterations", "Objective", "NMI", "Phases")
    path = write_fashion_mnist(directory)
    options = ["-r", RANK, "--pairs", "exact", "--neighbours", "exact", "--clusters", 10, "--labels", "labels"]
    for device in ("gpu", "cpu"):
        summary = run_fit(path, device, *options)
        phases = ", ".join(f"{phase} {seconds:.2f}" for phase, seconds in summary["times"].items())
        objectives = summary["history"]["objective"]
        print_row(device, f"{summary['seconds']:.2f}", len(objectives), f"{objectives[-1]:.5f}", summary["nmi"], phases)


def measure_bandwidth() -> float:
    """Returns the bytes read and written per second in a device-to-device copy."""
    source = torch.rand(1 << 29, device="cuda")
    destination = source.clone()
    torch.cuda.synchronize()
    start_time = time.perf_counter()
    for _ in range(20):
        destination.copy_(source)
    torch.cuda.synchronize()
    return 20 * 2 * source.nbytes / (time.perf_counter() - start_time)


def benchmark_bandwidth(directory: Path) -> None:
    bandwidth = measure_bandwidth()
    print_header("Shape", "Milliseconds per iteration", f"One read of X, of {bandwidth / 1e12:.2f} TB/s")
    for sample_count, feature_count in ((60_000, 784), (1_000_000, 784), (100_000, 4096)):
        path = generate_input(directory, sample_count, feature_count)
        seconds = get_iteration_seconds(run_fit(path, "gpu", "-r", RANK, "--model", "nmf", "--max-iter", 20))
        fraction = 4 * sample_count * feature_count / seconds / bandwidth
        print_row(f"{sample_count} x {feature_count}", f"{1000 * seconds:.3f}", f"{fraction:.0%}")


def run_torch_hals(samples: np.ndarray, iteration_count: int) -> tuple[float, float]:
    """Returns the seconds, including the upload, and the relative error, from a random start."""
    torch.manual_seed(0)
    start_time = time.perf_counter()
    x = torch.from_numpy(samples).cuda()
    scale = 2 * (x.mean() / RANK).sqrt()
    h, wt = (scale * torch.rand(RANK, size, device="cuda") for size in x.shape)
    for _ in range(iteration_count):
        for factor, other_factor, data in ((h, wt, x.T), (wt, h, x)):
            gram, product = other_factor @ other_factor.T, other_factor @ data
            for k in range(RANK):
                factor[k] = (factor[k] + (product[k] - gram[k] @ factor) / gram[k, k]).clamp_(min=1e-12)
    torch.cuda.synchronize()
    return time.perf_counter() - start_time, float((x - h.T @ wt).norm() / x.norm())


def benchmark_torch(directory: Path) -> None:
    print_header("PyTorch: seconds", "Error", "ispnmf: seconds to that error", "Ratio")
    path = write_fashion_mnist(directory)
    with h5py.File(path) as file:
        samples = file["X"][:].astype(np.float32)
    run_torch_hals(samples, 2)  # loads the libraries
    torch_seconds, error = run_torch_hals(samples, 200)
    options = ["-r", RANK, "--model", "nmf", "--tol", 0]
    errors = run_fit(path, "gpu", *options, "--max-iter", 500)["history"]["relative_error"]
    iteration_count = np.flatnonzero(errors <= 1.002 * error)[0] + 1
    seconds = run_fit(path, "gpu", *options, "--max-iter", iteration_count)["seconds"]
    print_row(f"{torch_seconds:.2f}", f"{error:.5f}", f"{seconds:.3f}", f"{torch_seconds / seconds:.1f}")


def benchmark_sparse(directory: Path) -> None:
    print_header("Loss", "Seconds after loading", "Of which 20 iterations")
    path = generate_input(directory, 40_000, 20_000, "--kind", "counts")
    for loss in ("frobenius", "kl"):
        summary = run_fit(path, "gpu", "-r", 20, "--model", "nmf", "--loss", loss, "--max-iter", 20, "--tol", 0)
        print_row(loss, f"{summary['seconds']:.3f}", f"{summary['times']['iterations']:.3f}")


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {
            "pairs": benchmark_pairs,
            "default": benchmark_default_model,
            "bandwidth": benchmark_bandwidth,
            "torch": benchmark_torch,
            "sparse": benchmark_sparse,
        },
    )
