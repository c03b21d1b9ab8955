"""Benchmarks the single-cell preset: its clusters, its agreement with scanpy, and its speed beside scanpy's."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import scanpy
import scipy.sparse
from harness import get_data_path, make_taskset_launcher, print_header, print_row, run_benchmarks, run_ispnmf

PRESET_OPTIONS = ["--preset", "single-cell", "--labels", "label"]


def list_cell_files() -> list[Path]:
    return sorted(get_data_path("cells").glob("*.h5ad"))


def get_batch_options(cells: anndata.AnnData) -> list[str]:
    return ["--batch-key", "batch"] if "batch" in cells.obs else []


def benchmark_quality(directory: Path) -> None:
    print_header("ARI in %, mean of three seeds", "Classes", "True K", "Auto", "Clusters found")
    rows = []
    for path in list_cell_files():
        cells = anndata.read_h5ad(path, backed="r")
        class_count = cells.obs["label"].nunique()
        command = ["fit", path, *PRESET_OPTIONS, *get_batch_options(cells), "-o", directory / "fit.h5"]
        true_k, auto = (
            [run_ispnmf([], *command, "--clusters", clusters, "--seed", seed) for seed in range(3)]
            for clusters in (class_count, "auto")
        )
        rows.append([100 * np.mean([summary["ari"] for summary in summaries]) for summaries in (true_k, auto)])
        cluster_counts = ", ".join(str(summary["clusters_found"]) for summary in auto)
        print_row(path.stem, class_count, *(f"{score:.1f}" for score in rows[-1]), cluster_counts)
    print_row("Mean", "", *(f"{score:.1f}" for score in np.mean(rows, axis=0)), "")


def compare_with_scanpy(directory: Path) -> None:
    """Compares the preprocessed matrices through their products with the basis of a truncated SVD."""
    print_header("Data", "Cells kept", "Cells that differ", "Genes that differ", "Largest relative difference")
    for path in list_cell_files():
        cells: Any = anndata.read_h5ad(path)
        cells.X = cells.X.astype(float)
        cells.obs["index"], cells.var["index"] = np.arange(cells.n_obs), np.arange(cells.n_vars)
        cells.var["mt"] = cells.var_names.str.upper().str.startswith("MT-")
        scanpy.pp.calculate_qc_metrics(cells, qc_vars=["mt"], percent_top=None, inplace=True)
        min_gene_count = int(cells.obs["n_genes_by_counts"].quantile(0.1))
        options = ["--min-genes", min_gene_count, "--variable-genes", 1000, "--scale", "sd", "--scale-max", 10]
        options += ["--max-mito", 3] if cells.var["mt"].any() else []
        options += [*get_batch_options(cells), "--model", "svd", "--precision", "double", "--clusters", "none"]
        run_ispnmf([], "fit", path, "--preset", "single-cell", *options, "-o", directory / "fit.h5")

        cells = cells[cells.obs["pct_counts_mt"] <= 3].copy()
        scanpy.pp.filter_cells(cells, min_genes=min_gene_count)
        scanpy.pp.filter_genes(cells, min_cells=3)
        scanpy.pp.normalize_total(cells, target_sum=1e4)
        scanpy.pp.log1p(cells)
        batch_key = "batch" if "batch" in cells.obs else None
        scanpy.pp.highly_variable_genes(cells, n_top_genes=1000, batch_key=batch_key, subset=True)
        scanpy.pp.scale(cells, zero_center=False, max_value=10)
        with h5py.File(directory / "fit.h5") as result:
            cell_indices = np.flatnonzero(result["model/filtered"][:] == 0)
            gene_indices, w, h = result["model/feature_indices"][:], result["W"][:], result["H"][:]
        cell_mismatches = len(np.setxor1d(cell_indices, cells.obs["index"]))
        gene_mismatches = len(np.setxor1d(gene_indices, cells.var["index"]))
        difference = np.nan
        if cell_mismatches == gene_mismatches == 0:
            difference = np.abs(cells.X @ w - h[cell_indices]).max() / np.abs(h).max()
        print_row(path.stem, len(cell_indices), cell_mismatches, gene_mismatches, f"{difference:.1e}")


def write_simulated_cells(path: Path, cell_count: int) -> None:
    """Writes Poisson counts of 20,000 genes for 15 types of unequal size in 4 batches, with shifts by type."""
    rng = np.random.default_rng(0)
    gene_count, type_count, batch_count = 20000, 15, 4

    def draw_effects(shape: tuple[int, ...], gene_fraction: float, scale: float) -> np.ndarray:
        return rng.normal(0, scale, (*shape, gene_count)) * (rng.random((*shape, gene_count)) < gene_fraction)

    log_rates = rng.normal(0, 2, gene_count) + draw_effects((type_count, 1), 0.05, 1.2)
    log_rates = log_rates + draw_effects((batch_count,), 0.2, 0.4) + draw_effects((type_count, batch_count), 0.01, 0.7)
    programs = draw_effects((10,), 0.03, 0.3)
    type_shares = 1 / np.arange(2, 2 + type_count)
    types = rng.choice(type_count, cell_count, p=type_shares / type_shares.sum())
    batches = rng.integers(batch_count, size=cell_count)
    blocks = []
    for rows in np.array_split(np.arange(cell_count), 1 + cell_count // 1000):
        rates = np.exp(log_rates[types[rows], batches[rows]] + rng.normal(size=(len(rows), 10)) @ programs)
        rates *= rng.lognormal(np.log(4000), 0.4, (len(rows), 1)) / rates.sum(axis=1, keepdims=True)
        blocks.append(scipy.sparse.csr_matrix(rng.poisson(rates), dtype=np.float32))
    columns = {"label": pd.Categorical(types), "batch": pd.Categorical(batches)}
    obs = pd.DataFrame(columns, index=[f"cell{index}" for index in range(cell_count)])
    var = pd.DataFrame(index=[f"gene{index}" for index in range(gene_count)])
    anndata.AnnData(scipy.sparse.vstack(blocks), obs=obs, var=var).write_h5ad(path)


def benchmark_speed(directory: Path) -> None:
    print_header("Cells, on two cores", "Program", "Seconds", "Peak GB", "ARI", "Clusters")
    launcher = make_taskset_launcher(2)
    for cell_count in (5000, 50000):
        path = directory / "cells.h5ad"
        write_simulated_cells(path, cell_count)
        baseline_command = [*launcher, sys.executable, str(Path(__file__).with_name("cells_baseline.py")), str(path)]
        baseline = json.loads(subprocess.run(baseline_command, check=True, stdout=subprocess.PIPE).stdout)
        ours = run_ispnmf(launcher, "fit", path, *PRESET_OPTIONS, "--batch-key", "batch", "-o", directory / "fit.h5")
        for program, summary in (("scanpy and Harmony", baseline), ("ispnmf", ours)):
            cost = f"{summary['wall_seconds']:.1f}", f"{summary['peak_memory_bytes'] / 1e9:.2f}"
            print_row(f"{cell_count:,}", program, *cost, f"{summary['ari']:.3f}", summary["clusters_found"])


if __name__ == "__main__":
    run_benchmarks(__doc__, {"quality": benchmark_quality, "agreement": compare_with_scanpy, "speed": benchmark_speed})
