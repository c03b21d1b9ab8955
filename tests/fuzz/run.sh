#!/usr/bin/env bash
# Fuzzes the readers under the address and undefined-behaviour sanitizers. Requires clang-22, libclang-rt-22-dev
# and libomp-22-dev.
#
#   tests/fuzz/run.sh [SECONDS [CORPUS_DIRECTORY...]]
set -euo pipefail
source_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_directory=$source_directory/build-fuzz
duration_seconds=${1:-60}
corpus_directories=()
for directory in "${@:2}"; do corpus_directories+=("$(realpath "$directory")"); done

# Clang uses the standard library and the linker of the selected GCC. conda-forge's linker defaults to another sysroot.
# shellcheck source=jobs/toolchain.sh
source "$source_directory/jobs/toolchain.sh"
select_toolchain
gcc_directory=$(dirname "$("${CXX:-c++}" -print-libgcc-file-name)")

rm -f "$build_directory/CMakeCache.txt"  # it may refer to another compiler
cmake -S "$source_directory" -B "$build_directory" --log-level=WARNING -DISPNMF_FUZZ=ON -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="--sysroot=/ --gcc-install-dir='$gcc_directory' -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS"
cmake --build "$build_directory" --parallel 2 --target fuzz_inputs

mkdir -p "$build_directory/corpus"
cd "$build_directory/corpus"
banner='%%%%MatrixMarket matrix'
seed_inputs=(
  'Title\n\nid,"x ""y""",z,class\r\n"a\nb",1.5,2e3,T\r\nc,3,4,B\r\n,,,\r\n' 'sep=;\nx;y\n"1";1,5;2\n"2";3;4,25\n'
  '# a b\n 1 2\n 3 4\n' ',0,1\n0,1,2\n1,3,4\n' 'a\tT\nc\tB\nb\tT\n' 'P2 2 1 300 1 299' 'P5\n#\n2 1\n255\nab'
  "$banner coordinate real symmetric\n2 2 2\n1 1 1.5\n2 1 2\n" "$banner array real skew-symmetric\n3 3\n1\n2\n3\n"
  '\0\0\10\2\0\0\0\2\0\0\0\1ab' "\223NUMPY\1\0\070\0{'descr':'<u1','fortran_order':True,'shape':(2, 2, 2), }abcdefgh"
  'sample,gene,count\na,x,1\na,y,2\nb,x,3\n' '1::2::5::978300760\n2::1::3::978300761\n' '2\n3\n2\n1 2 5\n2 1 7\n'
  '+1 qid:3 1:2 3:0.5 # a\n-1 2:4\n' '\377\3761\0,\0002\0\n\0' '# name: X\n# type: sparse matrix\n1 1 2\n'
  '<x><si><t>a</t></si><cellXfs><xf numFmtId="14"/></cellXfs><row r="1"><c r="A1" t="s"><v>0</v></c><c s="1"><v>2</v></c></row></x>'
  '#1.2\n2\t2\nName\tDescription\ta\tb\np\tna\t1\t2\nq\tna\t3\t4\n' '3 2 1\n# T B\n0 1 0\n' 'P6 1 1 255 abc'
  '#1.3\n1\t2\t1\t1\nid\tn\ta\tb\nclass\tna\tA\tB\np\tx\t1\t2\n' '#OTU ID\ta\tb\ttaxonomy\n7\t1\t2\tk__B; p__A\n'
  '!Series_title\tT\n!Sample_title\tx\ty\n!series_matrix_table_begin\nID_REF\ta\tb\np\t1\t2\n!series_matrix_table_end\n'
  '^DATABASE = Geo\n!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\np\tG\t1\n!dataset_table_end\n'
  'Geneid\tChr\tStart\tEnd\tStrand\tLength\ta\ng\t1;1\t1;5\t3;9\t+;+\t8\t2\n'
  'label\tGroup\tnumOtus\tOtu1\tOtu2\nunique\ta\t2\t1\t2\n0.03\ta\t1\t3\n'
  'Type,Subtype,Length,a,b,Total\nunit,-,-,-,-,-\nC>A,ACA,9,1,2,3\nC>A,ACC,8,3,4,7\nSum,,17,4,6,10\n'
  'ENVI\nsamples = 3\nlines = 2\nbands = 4\ndata type = 2\ninterleave = bil\nbbl = {1,\n0,1,1}\ndata ignore value = 9\n'
)
for seed_index in "${!seed_inputs[@]}"; do
  # shellcheck disable=SC2059  # each seed input is a printf format string
  printf "${seed_inputs[seed_index]}" >"seed$seed_index"
done
gzip -kf seed0 seed7

cd "$build_directory"
export ASAN_OPTIONS=detect_leaks=0
./fuzz_inputs corpus "${corpus_directories[@]}" -max_total_time="$duration_seconds" -max_len=2048 -timeout=10
