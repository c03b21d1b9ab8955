"""Times ispnmf's readers against the standard Python readers, on files of a few hundred MB.

    loading.py BUILD/tests/load_input DIRECTORY [--only NAME...] [--processes N] [--repeats N]

The files are written to DIRECTORY once. Each time is the minimum over the repeats, with a warm page cache and
excluding start-up. ispnmf produces float32 samples in rows, so the baseline is timed both without and with the
conversion to that layout.
"""

import argparse
import gzip
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
from PIL import Image


@cache
def generate_dense(row_count: int) -> Any:
    return np.round(np.random.default_rng(0).gamma(1, 10, (row_count, 1000)), 3).astype(np.float32)


@cache
def generate_counts() -> Any:
    """Returns a CSR matrix of 40,000 cells x 20,000 genes with 500 nonzeros per cell."""
    rng = np.random.default_rng(0)
    gene_indices = np.arange(500, dtype=np.int32) * 40 + rng.integers(0, 40, (40_000, 500), dtype=np.int32)
    values = rng.geometric(0.4, gene_indices.size).astype(np.float32)
    return scipy.sparse.csr_matrix((values, gene_indices.ravel(), np.arange(40_001) * 500), (40_000, 20_000))


def write_table(path: Path) -> None:
    """Writes ten copies of one 3,000-row block, because DataFrame.to_csv is slow."""
    block = pd.DataFrame(generate_dense(3000)).add_prefix("gene").add_prefix("cell", axis=0).to_csv()
    header, rows = block.split("\n", 1)
    path.write_text(header + "\n" + rows * 10)


def write_gzipped(write_file: Callable[[Path], object], path: Path) -> None:
    if not path.with_suffix("").exists():
        write_file(path.with_suffix(""))
    with path.with_suffix("").open("rb") as input_file, gzip.open(path, "wb", compresslevel=3) as gzip_file:
        shutil.copyfileobj(input_file, gzip_file)


def write_matrix_market(path: Path) -> None:
    scipy.io.mmwrite(path, generate_counts().astype(np.int32))


def write_hdf5(path: Path, name: str, **storage_options: Any) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset(
            name, data=generate_dense(40_000).T if name == "matrix" else generate_dense(80_000), **storage_options
        )
        file.create_group("col_attrs")


def write_tenx(path: Path) -> None:
    with h5py.File(path, "w") as file:
        for name, dtype in (("data", "i4"), ("indices", "i8"), ("indptr", "i8")):
            values = getattr(generate_counts(), name).astype(dtype)
            file.create_dataset(f"matrix/{name}", data=values, chunks=(20_000,), compression=1, shuffle=True)
        file["matrix/shape"] = generate_counts().shape[::-1]
        file["matrix/barcodes"] = np.arange(40_000).astype("S")


def read_tenx(path: Path) -> Any:
    with h5py.File(path) as file:
        csr_arrays = tuple(file["matrix"][name][:] for name in ("data", "indices", "indptr"))
        return scipy.sparse.csr_matrix(csr_arrays, file["matrix/shape"][:][::-1])


def write_idx(path: Path) -> None:
    header = np.array([0x803, 200_000, 25, 40], ">u4").tobytes()
    path.write_bytes(header + np.tile(generate_dense(40_000).astype(np.uint8), (5, 1)).tobytes())


def read_idx(path: Path) -> Any:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, 1000)


def write_images(path: Path) -> None:
    """Writes 6,000 images of 200 x 200 pixels into ten class subdirectories of `path`."""
    (path / "0").mkdir(parents=True)
    for image_index, pixels in enumerate(generate_dense(40_000)[:24_000].astype(np.uint8).reshape(-1, 200, 200)):
        Image.fromarray(pixels).save(path / "0" / f"{image_index}.{path.name}")
    for class_index in range(1, 10):
        shutil.copytree(path / "0", path / str(class_index))


def read_images(path: Path) -> Any:
    return np.stack([np.asarray(Image.open(image_path)).ravel() for image_path in sorted(path.glob("*/*"))])


def write_h5ad(generate_matrix: Callable[[], Any], compression: Literal["gzip", "lzf"] | None, path: Path) -> None:
    anndata.AnnData(generate_matrix()).write_h5ad(path, compression=compression)


def read_h5ad(path: Path) -> Any:
    return anndata.read_h5ad(path).X


def write_mat(generate_matrix: Callable[[], Any], compress: bool, path: Path) -> None:
    scipy.io.savemat(path, {"fea": generate_matrix().astype(np.float64)}, do_compression=compress)


def read_mat(path: Path) -> Any:
    return scipy.io.loadmat(path, spmatrix=False)["fea"]


CASES: dict[str, tuple[Callable[[Path], object], Callable[[Path], Any]]] = {
    "table.csv": (write_table, partial(pd.read_csv, index_col=0)),
    "table.csv.gz": (partial(write_gzipped, write_table), partial(pd.read_csv, index_col=0)),
    "counts.mtx": (write_matrix_market, partial(scipy.io.mmread, spmatrix=False)),
    "counts.mtx.gz": (partial(write_gzipped, write_matrix_market), partial(scipy.io.mmread, spmatrix=False)),
    "dense.npy": (lambda path: np.save(path, generate_dense(80_000)), np.load),
    "csr.npz": (lambda path: scipy.sparse.save_npz(path, generate_counts()), scipy.sparse.load_npz),
    "dense.h5": (partial(write_hdf5, name="X"), lambda path: h5py.File(path)["X"][:]),
    "csr.h5ad": (partial(write_h5ad, generate_counts, None), read_h5ad),
    "csc.h5ad": (partial(write_h5ad, lambda: generate_counts().tocsc(), None), read_h5ad),
    "csr-gzip.h5ad": (partial(write_h5ad, generate_counts, "gzip"), read_h5ad),
    "csr-lzf.h5ad": (partial(write_h5ad, generate_counts, "lzf"), read_h5ad),
    "tenx.h5": (write_tenx, read_tenx),
    "dense.loom": (
        partial(write_hdf5, name="matrix", chunks=(64, 64), compression=2),
        lambda path: h5py.File(path)["matrix"][:].T,
    ),
    "dense.mat": (partial(write_mat, partial(generate_dense, 40_000), False), read_mat),
    "dense-v7.mat": (partial(write_mat, partial(generate_dense, 20_000), True), read_mat),
    "sparse.mat": (partial(write_mat, generate_counts, False), read_mat),
    "images.idx.gz": (partial(write_gzipped, write_idx), read_idx),
    "pgm": (write_images, read_images),
    "png": (write_images, read_images),
    "jpeg": (write_images, read_images),
}


def time_baseline(read_file: Callable[[Path], Any], path: Path) -> tuple[float, float, float]:
    """Returns the seconds to read `path`, the seconds to read and convert it, and the sum of its entries."""
    start_time = time.perf_counter()
    matrix = read_file(path)
    read_seconds = time.perf_counter() - start_time
    if scipy.sparse.issparse(matrix):
        values = matrix.tocsr().data.astype(np.float32, copy=False)
    else:
        values = np.ascontiguousarray(matrix, np.float32)
    return read_seconds, time.perf_counter() - start_time, float(values.sum(dtype=np.float64))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    launcher = ["mpirun", "-np", str(arguments.processes)] if arguments.processes > 1 else []
    arguments.directory.mkdir(exist_ok=True)

    print("| File | MB | ispnmf, s | Peak MB | Baseline, s | Ratio | Baseline with conversion, s | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for name in arguments.only:
        write_file, read_file = CASES[name]
        path = arguments.directory / name
        if not path.exists():
            write_file(path)
        command = [*launcher, arguments.program, path]
        runs = [subprocess.check_output(command).split() for _ in range(arguments.repeats)]
        seconds, checksum, peak_bytes = min(tuple(map(float, fields)) for fields in runs)
        baseline_runs = [time_baseline(read_file, path) for _ in range(arguments.repeats)]
        read_seconds, convert_seconds, baseline_checksum = np.min(baseline_runs, axis=0)
        if not np.isclose(checksum, baseline_checksum, rtol=1e-3 if name == "jpeg" else 1e-9):
            raise SystemExit(f"{name}: the sum of entries is {checksum}, expected the baseline's {baseline_checksum}")
        file_bytes = sum(file.stat().st_size for file in [path, *path.glob("*/*")])
        print(
            f"| {name} | {file_bytes / 1e6:.0f} | {seconds:.3f} | {peak_bytes / 1e6:.0f} | {read_seconds:.3f} "
            f"| {read_seconds / seconds:.1f} | {convert_seconds:.3f} | {convert_seconds / seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
