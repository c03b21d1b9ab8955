"""Tests file interoperability with anndata, h5py, pandas, NumPy and SciPy: interoperate.py PATH_TO_ISPNMF."""

import contextlib
import subprocess
import sys
import tempfile
import unittest
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

PROGRAM_PATH = sys.argv[1]
RNG = np.random.default_rng(3)
X = RNG.poisson(0.7, (90, 40)) * RNG.random((90, 40))
CELL_NAMES = [f"cell {i}" for i in range(89)] + ['Zoë, "the last"']
GENE_NAMES = [f"gene{j}" for j in range(40)]
CELL_TYPES = ["B", "T cell", "NK"] * 30


def run_ispnmf(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAM_PATH, *arguments], capture_output=True, text=True, check=False)


def make_anndata(matrix: Any) -> anndata.AnnData:
    obs = pd.DataFrame({"kind": pd.Categorical(CELL_TYPES)}, index=CELL_NAMES)
    return anndata.AnnData(matrix, obs=obs, var=pd.DataFrame(index=GENE_NAMES))


class InteroperabilityTest(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def assert_command_succeeds(self, *arguments: str) -> None:
        process = run_ispnmf(*arguments)
        self.assertEqual(process.returncode, 0, process.stderr)

    def assert_conversion_equals(
        self, expected_matrix: np.ndarray, *arguments: str, **expected_annotations: list[str]
    ) -> None:
        self.assert_command_succeeds("convert", *arguments, "-o", "native.h5", "--overwrite")
        with h5py.File("native.h5") as native_file:
            matrix_node = native_file["X"]
            if isinstance(matrix_node, h5py.Group):
                actual_matrix = scipy.sparse.csr_matrix(anndata.io.read_elem(matrix_node)).toarray()
            else:
                actual_matrix = matrix_node[:]
            np.testing.assert_array_equal(actual_matrix, expected_matrix, err_msg=str(arguments))
            for name, expected_strings in expected_annotations.items():
                self.assertEqual(list(native_file[name].asstr()[:]), expected_strings)

    def test_reads_anndata(self) -> None:
        annotations = {"sample_names": CELL_NAMES, "feature_names": GENE_NAMES, "labels": CELL_TYPES}
        for make_matrix in (np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix):
            for compression in (None, "gzip", "lzf"):
                adata = make_anndata(make_matrix(X))
                adata.layers["single"] = make_matrix(X.astype(np.float32))
                adata.raw = adata[:, :7].copy()
                adata.write_h5ad("x.h5ad", compression=compression)
                self.assert_conversion_equals(X, "x.h5ad", "--labels", "kind", **annotations)
                self.assert_conversion_equals(X.astype(np.float32), "x.h5ad", "--dataset", "layers/single")
                self.assert_conversion_equals(X[:, :7], "x.h5ad", "--dataset", "raw/X", feature_names=GENE_NAMES[:7])

    def test_reads_anndata_before_0_7(self) -> None:
        with h5py.File("x.h5ad", "w") as legacy_file:
            legacy_file["X"] = X[:2, :3]
            legacy_file["obs"] = np.array([(b"a", 1), (b"b", 0)], dtype=[("index", "S4"), ("kind", "i1")])
            legacy_file["var"] = np.array([(b"x",), (b"y",), (b"z",)], dtype=[("index", "S1")])
            legacy_file["uns/kind_categories"] = np.array([b"B", b"T"])
        annotations = {"sample_names": ["a", "b"], "feature_names": ["x", "y", "z"], "labels": ["T", "B"]}
        self.assert_conversion_equals(X[:2, :3], "x.h5ad", "--labels", "kind", **annotations)

    def test_reads_h5py_dtypes_and_filters(self) -> None:
        storage_variants = [
            {},
            {"compression": "lzf", "shuffle": True, "chunks": (7, 9)},
            {"compression": "gzip", "shuffle": True},
            {"compression": "gzip", "fletcher32": True},
        ]
        for dtype in ("f2", "f4", ">f8", "u2", "i8", "?"):
            for storage_options in storage_variants:
                values = (X * 9).astype(dtype)
                with h5py.File("x.hdf", "w", userblock_size=512 if not storage_options else 0) as file:
                    file.create_dataset("group/matrix", data=values, **storage_options)
                self.assert_conversion_equals(values, "x.hdf")

    def test_unsupported_hdf5_version_error_mentions_libver(self) -> None:
        with h5py.File("x.h5", "w", libver="latest") as file:
            file.create_dataset("X", data=X, compression="gzip")
        process = run_ispnmf("info", "x.h5")
        self.assertTrue(process.returncode == 0 or "libver" in process.stderr, process.stderr)

    def test_reads_pandas_csv(self) -> None:
        frame = pd.DataFrame(X, index=CELL_NAMES, columns=GENE_NAMES)
        csv_dialects: list[dict[str, Any]] = [
            {},
            {"sep": "\t"},
            {"sep": ";", "decimal": ","},
            {"quoting": 1},
            {"encoding": "utf-8-sig"},
        ]
        for dialect in csv_dialects:
            frame.assign(kind=CELL_TYPES).to_csv("x.csv.gz", **dialect)
            self.assert_conversion_equals(
                X, "x.csv.gz", sample_names=CELL_NAMES, feature_names=GENE_NAMES, labels=CELL_TYPES
            )
        for index in (True, False):
            for header in (True, False):
                pd.DataFrame(X).to_csv("x.csv", index=index, header=header)
                self.assert_conversion_equals(X, "x.csv")
        frame.to_csv("x.csv")
        pd.Series(CELL_TYPES, index=CELL_NAMES).iloc[::-1].to_csv("cell_types.csv")
        self.assert_conversion_equals(X, "x.csv", "--labels", "cell_types.csv", labels=CELL_TYPES)

    def test_reads_numpy_and_scipy_files(self) -> None:
        np.save("x.npy", X)
        np.save("y.npy", np.array(CELL_TYPES))
        self.assert_conversion_equals(X, "x.npy", "--labels", "y.npy", labels=CELL_TYPES)
        np.savetxt("x.txt", X)
        np.savez_compressed("x.npz", X=X, y=np.arange(90))
        scipy.io.mmwrite("dense.mtx", X)
        scipy.io.mmwrite("sparse.mtx", scipy.sparse.coo_array(X))
        for name in ("x.txt", "x.npz", "dense.mtx", "sparse.mtx"):
            self.assert_conversion_equals(X, name)
        for layout in ("csr", "csc", "coo"):
            scipy.sparse.save_npz("x.npz", scipy.sparse.coo_array(X).asformat(layout))
            self.assert_conversion_equals(X, "x.npz")
        for matrix in (X, scipy.sparse.csc_matrix(X)):
            scipy.io.savemat("4.mat", {"fea": matrix}, format="4")
            self.assert_conversion_equals(X, "4.mat")
            scipy.io.savemat("5.mat", {"fea": matrix, "gnd": np.array(CELL_TYPES, dtype=object)}, do_compression=True)
            self.assert_conversion_equals(X, "5.mat", "--labels", "gnd", labels=CELL_TYPES)

    def test_exports_match_result_in_anndata_and_pandas(self) -> None:
        make_anndata(X).write_h5ad("x.h5ad")
        self.assert_command_succeeds("fit", "x.h5ad", "-r", "3", "--clusters", "3", "--labels", "kind", "-o", "fit.h5")
        self.assert_command_succeeds("export", "fit.h5", "-o", "fit.h5ad")
        self.assert_command_succeeds("export", "fit.h5", "-o", "tables")
        adata = anndata.read_h5ad("fit.h5ad")
        sample_table = pd.read_csv("tables/samples.csv", index_col=0)
        for frame in (adata.obs, sample_table):
            self.assertEqual(list(frame.index), CELL_NAMES)
            self.assertEqual(list(frame["label"]), CELL_TYPES)
        self.assertEqual(list(adata.var_names), GENE_NAMES)
        with h5py.File("fit.h5") as result_file:
            for name, matrices in (("H", adata.obsm), ("embedding", adata.obsm), ("W", adata.varm)):
                np.testing.assert_array_equal(matrices[name], result_file[name])
                table = pd.read_csv(f"tables/{name}.csv", index_col=0, float_precision="round_trip")
                np.testing.assert_array_equal(table.to_numpy(np.float32), result_file[name])
            np.testing.assert_array_equal(adata.obs["cluster"].astype(int), result_file["clusters"])
            np.testing.assert_array_equal(sample_table["cluster"], result_file["clusters"])
        adata.write_h5ad("fit.h5ad")
        self.assertEqual(run_ispnmf("export", "fit.h5", "-o", "fit.h5ad", "--overwrite").returncode, 2)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
