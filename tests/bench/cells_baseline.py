"""Clusters raw counts with scanpy's standard pipeline and Harmony: cells_baseline.py CELLS.h5ad.

Prints one JSON object. Harmony is its authors' R package, so Rscript must be on PATH. The time excludes the imports,
the start of R, and a first run on a subset, during which Numba compiles.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import numpy as np
import scanpy
from sklearn.metrics import adjusted_rand_score

HARMONY_SCRIPT = """
suppressMessages(library(harmony))
arguments <- commandArgs(TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
times <- system.time(corrected <- RunHarmony(values[, -1], factor(values[, 1]), verbose = FALSE))
writeBin(as.vector(corrected), arguments[1])
cat(times[["elapsed"]])
"""


def run_harmony(cells: anndata.AnnData) -> float:
    """Corrects obsm["X_pca"] in place. Returns the seconds of the call that were not spent in Harmony."""
    start_time = time.perf_counter()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "components.bin"
        np.column_stack([cells.obs["batch"].cat.codes, cells.obsm["X_pca"]]).astype(float).T.tofile(path)
        command = ["Rscript", "-e", HARMONY_SCRIPT.strip().replace("\n", ";"), str(path), str(cells.n_obs)]
        harmony_seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        cells.obsm["X_pca"] = np.fromfile(path).reshape(-1, cells.n_obs).T.astype(np.float32)
    return time.perf_counter() - start_time - harmony_seconds


def cluster_cells(cells: anndata.AnnData) -> float:
    """Sets obs["leiden"], and returns the overhead of calling R. Scaling does not centre, so X stays sparse."""
    scanpy.pp.filter_cells(cells, min_genes=50)
    scanpy.pp.filter_genes(cells, min_cells=3)
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    scanpy.pp.highly_variable_genes(cells, n_top_genes=2000, batch_key="batch", subset=True)
    scanpy.pp.scale(cells, zero_center=False, max_value=10)
    scanpy.pp.pca(cells, n_comps=50)
    overhead_seconds = run_harmony(cells)
    scanpy.pp.neighbors(cells)
    scanpy.tl.leiden(cells, flavor="igraph", n_iterations=2, directed=False)
    return overhead_seconds


def main() -> None:
    cluster_cells(anndata.read_h5ad(sys.argv[1], backed="r")[::5].to_memory())
    start_time = time.perf_counter()
    cells = anndata.read_h5ad(sys.argv[1])
    overhead_seconds = cluster_cells(cells)
    summary = {
        "wall_seconds": time.perf_counter() - start_time - overhead_seconds,
        "peak_memory_bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        "ari": adjusted_rand_score(cells.obs["label"], cells.obs["leiden"]),
        "clusters_found": cells.obs["leiden"].nunique(),
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
