# shellcheck shell=bash
# Generates small fixtures for the input files that the documentation's examples read.
ispnmf generate --samples 400 --features 144 --classes 20 -o faces.h5
ispnmf generate --kind counts --samples 300 --features 400 --density 0.3 --classes 12 -o cells.h5ad
ispnmf generate --kind counts --samples 300 --features 200 --classes 6 -o documents.h5
awk 'BEGIN {
  print "%%MatrixMarket matrix coordinate integer general\n120 90 1200"
  for (row = 1; row <= 120; ++row) for (k = 0; k < 10; ++k) print row, (7 * row + k * k) % 90 + 1, 1 + (row + k) % 4
}' >documents.mtx
{
  printf '\0\0\10\3\0\0\0\144\0\0\0\6\0\0\0\6'  # IDX: 100 images of 6 x 6 bytes
  seq 2000 | tr -d '\n' | cut -c 1-3600 | tr -d '\n'
} | gzip >t10k-images-idx3-ubyte.gz
for sample_index in {1..100}; do echo "class$((sample_index % 10))"; done >names.txt

ispnmf fit faces.h5 -r 20 --clusters 20 --labels labels -o faces-fit.h5
for solver in hals mu gd; do ispnmf fit faces.h5 --model nmf --solver $solver -r 5 --max-iter 20 -o $solver.h5; done

ispnmf generate --samples 100 --features 144 --classes 20 -o new-faces.h5
printf '%s\n' title,bake,bread,cake,soup loaves,1,2,0,0 sweets,1,0,2,0 starters,0,1,0,2 broths,0,0,0,1 >books.csv
{
  printf '\0\0\10\1\0\0\0\144'
  seq 100 | cut -c 1 | tr -d '\n'
} | gzip >t10k-labels-idx1-ubyte.gz
for file in t10k-*; do cp "$file" "train-${file#t10k-}"; done

# Documents on three subjects, as a directory and as a table.
subjects=(space food sport)
vocabularies=("comets orbiting planets stars telescopes moons galaxies rockets"
  "baking bread flour butter cakes sugar ovens recipes" "players scoring goals teams matches coaches leagues fans")
echo id,body,subject >news.csv
for document_index in {0..59}; do
  subject=${subjects[document_index % 3]}
  read -r -a words <<<"${vocabularies[document_index % 3]}"
  text="The ${words[document_index % 8]} and ${words[document_index % 7]} of ${words[document_index % 5]}."
  mkdir -p "documents/$subject"
  echo "$text" >"documents/$subject/$document_index.txt"
  echo "$document_index,$text,$subject" >>news.csv
done

# A cube of 6 x 5 pixels and 8 bands.
{
  printf '\223NUMPY\1\0\166\0%-117s\n' "{'descr': '|u1', 'fortran_order': False, 'shape': (6, 5, 8), }"
  seq 2000 | tr -d '\n' | cut -c 1-240 | tr -d '\n'
} >scene.npy

if [[ -n ${ISPNMF_PYTHON:-} ]]; then
  "$ISPNMF_PYTHON" - <<'PYTHON'
import anndata, numpy as np

rng = np.random.default_rng(0)
rates = rng.gamma(1, 1, (3, 200))[np.arange(150) % 3] * rng.gamma(9, 1 / 9, (2, 200))[np.arange(150) % 2]
cells = anndata.AnnData(rng.poisson(rates), obs={"batch": ["first", "second"] * 75})
cells[:120].write_h5ad("pbmc.h5ad")
cells[120:].write_h5ad("donor3.h5ad")
PYTHON
fi
