"""Tests image cubes that NumPy, h5py and SciPy wrote: cubes.py PATH_TO_ISPNMF MPIRUN."""

import contextlib
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np
import scipy.io

PROGRAM_PATH, MPIRUN_PATH = sys.argv[1:3]
RNG = np.random.default_rng(5)
HEIGHT, WIDTH, BAND_COUNT = 5, 7, 6
CUBE = RNG.integers(0, 8, (HEIGHT, WIDTH, 2), np.uint8) @ RNG.integers(1, 15, (2, BAND_COUNT), np.uint8)
BANDS = np.ascontiguousarray(CUBE.transpose(2, 0, 1))
WAVELENGTHS = np.linspace(400.5, 900.5, BAND_COUNT)


def run_ispnmf(arguments: str, process_count: int = 1) -> subprocess.CompletedProcess[str]:
    launcher = [MPIRUN_PATH, "-np", str(process_count)] if process_count > 1 else []
    return subprocess.run([*launcher, PROGRAM_PATH, *arguments.split()], capture_output=True, text=True, check=False)


def write_tiff_stack(path: str) -> None:
    contents = b"II*\0" + struct.pack("<I", 8 + BANDS.size) + BANDS.tobytes()
    for band_index in range(BAND_COUNT):
        page_size = HEIGHT * WIDTH
        tags = {256: WIDTH, 257: HEIGHT, 258: 8, 262: 1, 273: 8 + band_index * page_size, 279: page_size}
        contents += struct.pack("<H", len(tags))
        contents += b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        contents += struct.pack("<I", len(contents) + 4 if band_index + 1 < BAND_COUNT else 0)
    Path(path).write_bytes(contents)


def write_envi_cube(stem: str) -> None:
    BANDS.tofile(f"{stem}.img")
    Path(f"{stem}.hdr").write_text(
        f"ENVI\nlines = {HEIGHT}\nsamples = {WIDTH}\nbands = {BAND_COUNT}\ndata type = 1\ninterleave = bsq\n"
        f"wavelength = {{{', '.join(map(str, WAVELENGTHS))}}}\n"
    )


class CubeTest(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        np.save("cube.npy", CUBE)

    def assert_command_succeeds(self, arguments: str, process_count: int = 1) -> None:
        process = run_ispnmf(arguments, process_count)
        self.assertEqual(process.returncode, 0, process.stderr)

    def test_every_format_gives_pixels_by_bands(self) -> None:
        np.save("fortran.npy", np.asfortranarray(CUBE))
        np.savez("arrays.npz", scene=CUBE, truth=CUBE[:, :, 0])
        scipy.io.savemat(
            "cube.mat", {"scene": CUBE, "truth": CUBE[:, :, 0], "wavelength": WAVELENGTHS}, do_compression=True
        )
        scipy.io.savemat("bands.mat", {"data": {"scene": BANDS}})
        with h5py.File("cube.h5", "w") as file:
            file.create_dataset("flight/scene", data=CUBE, compression="gzip")
            file["bands"] = BANDS
            file["matlab"] = CUBE.T
            file["matlab"].attrs["MATLAB_class"] = "uint8"
        write_tiff_stack("stack.tif")
        write_envi_cube("cube")
        np.save("pixels.npy", CUBE.reshape(-1, BAND_COUNT))
        for arguments, process_count in [
            ("cube.npy --cube yes", 1),
            ("fortran.npy --cube yes", 1),
            ("arrays.npz --cube yes", 1),
            ("cube.mat --cube yes", 3),
            ("bands.mat --cube bands-first", 2),
            ("cube.h5 --cube yes --dataset flight/scene", 1),
            ("cube.h5 --cube bands-first --dataset bands", 1),
            ("cube.h5 --cube yes --dataset matlab", 1),
            ("stack.tif --cube yes", 4),
            ("cube.hdr", 1),
            (f"pixels.npy --scene-shape {HEIGHT}x{WIDTH}", 1),
        ]:
            with self.subTest(arguments):
                self.assert_command_succeeds(f"convert {arguments} -o x.h5 --overwrite", process_count)
                with h5py.File("x.h5") as file:
                    np.testing.assert_array_equal(file["X"], CUBE.reshape(-1, BAND_COUNT))
                    np.testing.assert_array_equal(file["X"].attrs["scene_shape"], [HEIGHT, WIDTH])
                    self.assertEqual("feature_names" in file, arguments.startswith(("cube.mat", "cube.hdr")))

    def test_report_and_export_have_the_maps_of_a_fit_and_of_a_new_cube(self) -> None:
        write_envi_cube("cube")
        np.save("crop.npy", CUBE[1:4, 2:6])
        self.assert_command_succeeds("fit cube.hdr --model nmf -r 3 -o larger.h5")
        self.assert_command_succeeds("export larger.h5 -o maps")
        self.assert_command_succeeds("fit cube.hdr --model nmf -r 2 --max-iter 2000 --tol 0 -o fit.h5")
        self.assert_command_succeeds("transform fit.h5 crop.npy -o crop.h5")
        for result_path, cube in [("fit.h5", CUBE), ("crop.h5", CUBE[1:4, 2:6])]:
            self.assert_command_succeeds(f"export {result_path} -o maps --overwrite")
            maps = np.dstack([np.loadtxt(f"maps/map_{k}.csv", delimiter=",") for k in range(2)])
            spectra = np.loadtxt("maps/W.csv", delimiter=",", skiprows=1)[:, 1:]
            np.testing.assert_allclose(maps @ spectra.T, cube, atol=0.5)
            self.assertEqual(struct.unpack(">II", Path("maps/map_1.png").read_bytes()[16:24]), cube.shape[1::-1])
            self.assertFalse(list(Path("maps").glob("map_2.*")))
            self.assert_command_succeeds(f"report {result_path} -o report.html --overwrite")
            page = Path("report.html").read_text()
            self.assertIn("Abundance maps", page)
            self.assertEqual((page.count("<img"), page.count(">wavelength</text>")), (2, 2))

    def test_errors_name_the_option_that_applies(self) -> None:
        np.save("pixels.npy", CUBE.reshape(-1, BAND_COUNT))
        scipy.io.savemat("cubes.mat", {"a": CUBE, "b": CUBE})
        for arguments, expected_text in [
            ("pixels.npy --cube yes", "--scene-shape"),
            ("pixels.npy --scene-shape 6x6", "35 samples"),
            ("cubes.mat", "--cube yes"),
            ("cubes.mat --cube yes", "a, b"),
        ]:
            process = run_ispnmf(f"info {arguments}")
            self.assertEqual(process.returncode, 2)
            self.assertIn(expected_text, process.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
