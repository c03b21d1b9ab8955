"""Reads the files of export --copy-of with anndata: annotated_copy.py PATH_TO_ISPNMF."""

import contextlib
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse

PROGRAM_PATH = sys.argv[1]


def read_cells(path: str) -> Any:
    return anndata.read_h5ad(path)


def make_cells(seed: int) -> Any:
    counts = scipy.sparse.csr_matrix(np.random.default_rng(seed).poisson(2, (40, 12)))
    obs = pd.DataFrame({"kind": pd.Categorical(["B", "T"] * 20)}, index=[f"AC{i}" for i in range(40)])
    var = pd.DataFrame(index=[f"gene{i}" for i in range(12)])
    return anndata.AnnData(counts, obs=obs, var=var, uns={"note": "mine"})


class AnnotatedCopyTest(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.cells = make_cells(0)
        self.cells.write_h5ad("cells.h5ad", compression="gzip")

    def assert_exit_code(self, arguments: str, expected_code: int = 0, expected_error: str = "") -> None:
        process = subprocess.run([PROGRAM_PATH, *arguments.split()], capture_output=True, text=True, check=False)
        self.assertEqual(process.returncode, expected_code, process.stderr)
        self.assertIn(expected_error, process.stderr)

    def test_copy_pairs_selected_unnamed_genes_by_position(self) -> None:
        np.save("counts.npy", self.cells.X.toarray())
        self.assert_exit_code("fit counts.npy --variable-genes 5 -r 3 --max-iter 5 -o fit.h5")
        self.assert_exit_code("export fit.h5 --copy-of cells.h5ad -o copy.h5ad")
        copy = read_cells("copy.h5ad")
        with h5py.File("fit.h5") as fit:
            np.testing.assert_array_equal(np.flatnonzero(copy.var["ispnmf_selected"]), fit["model/feature_indices"])
            np.testing.assert_array_equal(copy.varm["ispnmf_loadings"][fit["model/feature_indices"][:]], fit["W"])

    def test_copy_matches_a_reordered_subset_by_name(self) -> None:
        cell_rows, gene_rows = np.arange(39, 4, -1), np.arange(11, 2, -1)
        self.cells[cell_rows][:, gene_rows].copy().write_h5ad("subset.h5ad")
        original_bytes = Path("cells.h5ad").read_bytes()
        self.assert_exit_code("fit subset.h5ad -r 3 --clusters 2 --max-iter 5 -o fit.h5")
        self.assert_exit_code("export fit.h5 --copy-of cells.h5ad -o copy.h5ad", 0, "35 of the 40 cells")
        self.assertEqual(Path("cells.h5ad").read_bytes(), original_bytes)

        copy = read_cells("copy.h5ad")
        np.testing.assert_array_equal(copy.X.toarray(), self.cells.X.toarray())
        self.assertEqual(list(copy.obs["kind"]), list(self.cells.obs["kind"]))
        self.assertEqual((copy.uns["note"], copy.uns["ispnmf"]["options"]["rank"]), ("mine", 3))
        with h5py.File("fit.h5") as fit:
            np.testing.assert_array_equal(copy.obsm["X_ispnmf"][cell_rows], fit["embedding"])
            np.testing.assert_array_equal(copy.varm["ispnmf_loadings"][gene_rows], fit["W"])
            np.testing.assert_array_equal(copy.obs["ispnmf_cluster"].cat.codes.iloc[cell_rows], fit["clusters"])
        self.assertTrue(copy.obs["ispnmf_cluster"].iloc[:5].isna().all())
        self.assertEqual(list(copy.obs["ispnmf_filtered"]), [True] * 5 + [False] * 35)
        self.assertEqual(list(copy.var["ispnmf_selected"]), [False] * 3 + [True] * 9)
        self.assertFalse(copy.varm["ispnmf_loadings"][:3].any())
        copy.write_h5ad("saved.h5ad")

        # A second result replaces everything that the first added.
        self.assert_exit_code("fit cells.h5ad --model nmf -r 2 -o plain.h5")
        self.assert_exit_code("export plain.h5 --copy-of saved.h5ad -o copy.h5ad --overwrite")
        copy = read_cells("copy.h5ad")
        self.assertEqual((list(copy.obs), copy.obsm["X_ispnmf"].shape), (["kind"], (40, 2)))

    def test_copy_of_a_joined_input_has_its_own_cells_and_marks_the_filtered(self) -> None:
        make_cells(1).write_h5ad("more.h5ad")
        self.assert_exit_code("fit cells.h5ad more.h5ad -r 3 --max-iter 5 -o fit.h5")
        with h5py.File("fit.h5", "r+") as fit:
            fit["model/filtered"] = (np.arange(80) == 41).astype(np.int32)
            fit.attrs["edited"] = 1
            expected_embedding = fit["embedding"][40:]
        self.assert_exit_code("export fit.h5 --copy-of more.h5ad -o copy.h5ad")
        copy = read_cells("copy.h5ad")
        np.testing.assert_array_equal(copy.obsm["X_ispnmf"], expected_embedding)
        self.assertEqual(list(copy.obs_names[copy.obs["ispnmf_filtered"]]), ["AC1"])
        self.assert_exit_code("export fit.h5 -o fit.h5ad")
        self.assertEqual(list(read_cells("fit.h5ad").obs.query("filtered").index), ["AC1-more"])
        self.assert_exit_code("export fit.h5 -o tables")
        self.assertEqual(pd.read_csv("tables/samples.csv", index_col=0)["filtered"].idxmax(), "AC1-more")

    def test_no_file_with_data_is_replaced(self) -> None:
        self.assert_exit_code("fit cells.h5ad --model nmf -r 2 -o fit.h5")
        self.assert_exit_code("export fit.h5 --copy-of cells.h5ad -o copy.h5ad")
        self.assert_exit_code("export fit.h5 --copy-of copy.h5ad -o copy.h5ad --overwrite", 2, "replace the input")
        self.assert_exit_code("export fit.h5 -o copy.h5ad --overwrite", 2, "never replaced")
        self.cells.obs_names = "other" + self.cells.obs_names
        self.cells.write_h5ad("other.h5ad")
        self.assert_exit_code("export fit.h5 --copy-of cells.h5ad -o other.h5ad --overwrite", 2, "never replaced")
        self.assert_exit_code("export fit.h5 --copy-of other.h5ad -o new.h5ad", 2, "share no cell name")
        self.assert_exit_code("export fit.h5 --copy-of fit.h5 -o new.h5ad", 2, "expected an AnnData file")
        self.assertFalse(list(Path().glob("new.h5ad*")))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
