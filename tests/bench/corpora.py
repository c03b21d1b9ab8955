"""Labelled corpora from Debian's packages dict-foldoc, fortunes and linux-doc.

ISPNMF_CORPORA names the directory into which they were unpacked with `dpkg -x` (default /, for installed ones).
"""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

SHARE_DIRECTORY = Path(os.environ.get("ISPNMF_CORPORA", "/")) / "usr/share"


class Document(NamedTuple):
    label: str
    text: str


def load_foldoc() -> list[Document]:
    """Returns the entries of the computing dictionary, labelled by their subject tag, which is removed."""
    contents = gzip.decompress((SHARE_DIRECTORY / "dictd/foldoc.dict.dz").read_bytes()).decode()
    documents = []
    for entry in re.split(r"\n\n(?=\S)", contents):
        tag = re.search(r"\n\n   (?:1\. )?<([a-z ]+)[a-z, ]*>", entry)
        documents.append(Document(tag[1], entry.replace(tag[0], " ")) if tag else Document("", entry))
    return documents


def load_fortunes() -> list[Document]:
    """Returns short quotations, labelled by their collection."""
    paths = sorted((SHARE_DIRECTORY / "games/fortunes").glob("*.u8"))
    return [Document(path.stem, text) for path in paths for text in path.read_text().split("\n%\n")]


def load_kernel_pages() -> list[Document]:
    """Returns the English pages of the Linux manual, labelled by their subsystem."""
    directory = max(SHARE_DIRECTORY.glob("doc/linux-doc-*/Documentation"))
    documents = []
    for path in sorted(directory.glob("*/**/*.rst.gz")):
        label = path.relative_to(directory).parts[0]
        if label != "translations":
            is_mixed = label in ("admin-guide", "driver-api", "core-api")
            documents.append(Document("" if is_mixed else label, gzip.decompress(path.read_bytes()).decode()))
    return documents


def load_kernel_sections() -> list[Document]:
    """Returns the sections of `load_kernel_pages`."""
    heading_pattern = re.compile(r"\n\n(?=[^\n]+\n[-=~^]{4,}\n)")
    return [Document(label, section) for label, page in load_kernel_pages() for section in heading_pattern.split(page)]


def select_largest_classes(documents: list[Document], class_count: int) -> list[Document]:
    class_sizes = Counter(document.label for document in documents if document.label)
    labels = {label for label, _ in class_sizes.most_common(class_count)}
    return [document for document in documents if document.label in labels]


def write_directory(documents: list[Document], directory: Path) -> Path:
    for index, (label, text) in enumerate(documents):
        (directory / label).mkdir(parents=True, exist_ok=True)
        (directory / label / f"{index}.txt").write_text(text)
    return directory


def write_json_lines(documents: list[Document], path: Path) -> Path:
    path.write_text("".join(json.dumps(document._asdict()) + "\n" for document in documents))
    return path
