"""Benchmarks --preset text: its speed against scikit-learn, and the quality of its defaults. See corpora.py."""

import os
from pathlib import Path
from statistics import mean, median
from typing import Any

import corpora
import h5py
import numpy as np
from harness import (
    get_data_path,
    make_taskset_launcher,
    print_header,
    print_row,
    run_benchmarks,
    run_ispnmf,
)
from nmf_baseline import compute_relative_error, load_matrix
from sklearn.decomposition import NMF
from sklearn.preprocessing import normalize
from speed import ERROR_TOLERANCE_FACTOR, run_baseline

REPEAT_COUNT = 3
VARIATIONS = [
    "",
    "--stem no",
    "--stop-words none",
    "--bigrams yes",
    "--min-df 3",
    "--min-df 5",
    "--max-df 0.5",
    "--max-df 0.2",
    "--min-word-length 3",
    "--normalize none",
    "--preprocess log1p",
    "--loss kl",
    "--model isp",
    "--clusterer strongest",
]


def compute_baseline_error(documents_path: Path, directory: Path) -> float:
    """Returns the error of scikit-learn's NMF on ispnmf's matrix: errors on two vocabularies are incomparable."""
    counts_path = directory / "counts.h5"
    run_ispnmf([], "convert", documents_path, "--preset", "text", "-o", counts_path)
    x = normalize(load_matrix(str(counts_path), "float32", apply_tfidf=True))
    model = NMF(30, random_state=0)
    return compute_relative_error(x, model.fit_transform(x), model.components_)


def compare_speed(directory: Path) -> None:
    print_header(
        "Corpus", "Documents", "Cores", "scikit-learn (vectorizer)", "ispnmf (reading)", "Ratio", "Error ratio"
    )
    for name, documents in {
        "Linux sections": corpora.load_kernel_sections(),
        "FOLDOC and fortunes": corpora.load_foldoc() + corpora.load_fortunes(),
    }.items():
        path = corpora.write_directory(documents, directory / name)
        baseline_error = compute_baseline_error(path, directory)
        for core_count in sorted({1, len(os.sched_getaffinity(0))}):
            baselines, fits = [], []
            for repeat_index in range(REPEAT_COUNT):
                baselines.append(run_baseline(core_count, path, script="text_baseline.py"))
                arguments = [
                    "fit",
                    path,
                    "--preset",
                    "text",
                    "-r",
                    30,
                    "-o",
                    directory / f"{name}-{core_count}-{repeat_index}.h5",
                ]
                fits.append(run_ispnmf(make_taskset_launcher(core_count), *arguments))
            baseline_seconds = median(run["seconds"] for run in baselines)
            seconds = median(run["wall_seconds"] for run in fits)
            error_ratio = fits[0]["relative_error"] / baseline_error
            print_row(
                name,
                len(documents),
                core_count,
                f"{baseline_seconds:.2f} s ({median(run['vectorizer_seconds'] for run in baselines):.2f})",
                f"{seconds:.2f} s ({median(run['times']['read'] for run in fits):.2f})",
                f"{baseline_seconds / seconds:.1f}" if error_ratio <= ERROR_TOLERANCE_FACTOR else "not at equal error",
                f"{error_ratio:.4f}",
            )


def compute_coherence(result_path: Path, counts: Any) -> float:
    """Returns the mean normalized pointwise mutual information, in documents, of each topic's ten top terms."""
    with h5py.File(result_path) as file:
        top_indices = np.argsort(-file["W"][:], axis=0)[:10].T
    occurrences = (counts > 0).astype(float).tocsc()
    scores = []
    for indices in top_indices:
        joint = (occurrences[:, indices].T @ occurrences[:, indices]).toarray() / counts.shape[0] + 1e-12
        information = np.log(joint / np.outer(joint.diagonal(), joint.diagonal())) / -np.log(joint)
        scores.append(information[np.triu_indices(10, 1)].mean())
    return float(np.mean(scores))


def compare_quality(directory: Path) -> None:
    """Prints the NMI of the clusters and the coherence of the topics, in percent, for variations of the preset."""
    class_count = 12
    inputs = {
        name: corpora.write_json_lines(corpora.select_largest_classes(documents, class_count), directory / name)
        for name, documents in {
            "foldoc": corpora.load_foldoc(),
            "linux-pages": corpora.load_kernel_pages(),
            "linux-sections": corpora.load_kernel_sections(),
            "fortunes": corpora.load_fortunes(),
        }.items()
    }
    cases = [(path, class_count) for path in inputs.values()]
    cases += [(get_data_path("tdt2.h5"), 30), (get_data_path("basehock.h5"), 2)]
    print_header("Options", *(path.stem for path, _ in cases), "Mean of the raw texts")
    for variation in VARIATIONS:
        options = ["--preset", "text", *variation.split()]
        is_text_option = not variation.startswith(("--normalize", "--preprocess", "--loss", "--model", "--clusterer"))
        scores = []
        for path, cluster_count in cases if not is_text_option or not variation else cases[: len(inputs)]:
            counts_path, result_path = directory / "counts.h5", directory / "fit.h5"
            run_ispnmf([], "convert", path, *(options if is_text_option else options[:2]), "-o", counts_path)
            arguments = ["-r", cluster_count, "--clusters", cluster_count, "--labels", "labels", "-o", result_path]
            nmi = mean(run_ispnmf([], "fit", path, *options, *arguments, "--seed", seed)["nmi"] for seed in range(2))
            scores.append((nmi, compute_coherence(result_path, load_matrix(str(counts_path), "float32", False))))
        cells = [f"{100 * nmi:.1f} / {100 * coherence:.1f}" for nmi, coherence in scores]
        mean_nmi, mean_coherence = 100 * np.mean(scores[: len(inputs)], axis=0)
        cells += [""] * (len(cases) - len(scores))
        print_row(variation or "the preset", *cells, f"{mean_nmi:.1f} / {mean_coherence:.1f}")


if __name__ == "__main__":
    run_benchmarks(__doc__, {"speed": compare_speed, "quality": compare_quality})
