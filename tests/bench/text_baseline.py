"""Times scikit-learn from a directory of text files to 30 topics, without its imports, and prints a JSON summary."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    start_time = time.perf_counter()
    vectorizer = TfidfVectorizer(
        input="filename", stop_words="english", min_df=2, max_df=0.9, sublinear_tf=True, dtype=np.float32
    )
    x = vectorizer.fit_transform(sorted(map(str, Path(sys.argv[1]).rglob("*.txt"))))
    vectorizer_seconds = time.perf_counter() - start_time
    NMF(30, random_state=0).fit_transform(x)
    print(json.dumps({"seconds": time.perf_counter() - start_time, "vectorizer_seconds": vectorizer_seconds}))


if __name__ == "__main__":
    main()
