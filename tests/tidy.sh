#!/usr/bin/env bash
# Runs clang-tidy-22 on each FILE, or by default on all sources of the unity build in build/.
#
#   tests/tidy.sh [FILE...]
#
# Parsing Eigen and the standard library dominates the run time, so by default all of src is one translation unit, and
# each test executable is another. JOBS sets the number of concurrent processes.
set -euo pipefail
files=()
for file in "$@"; do files+=("$(realpath "$file")"); done
cd "$(dirname "${BASH_SOURCE[0]}")/.."
translation_units=$(grep -oP '"file": "\K[^"]+' build/compile_commands.json)
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1

# By default Clang uses the standard library headers of the system's GCC, which may not be the build's compiler.
compiler=$(grep -oP '^CMAKE_CXX_COMPILER:\w+=\K.*' build/CMakeCache.txt)
gcc_directory=$(dirname "$("$compiler" -print-libgcc-file-name)")

# combine_units PATTERN: prints one line of arguments that checks the units matching PATTERN with the flags of the first.
combine_units() {
  grep -E "$1" <<<"$translation_units" | sed -e 's/.*/"&"/' -e '2,$s/^/--extra-arg=-include/' | paste -s -d ' '
}

# Prints one line of arguments per clang-tidy process.
list_default_arguments() {
  combine_units /unit_tests.dir/
  # src/io is first, because its flags are sufficient for the other directories.
  translation_units=$(grep unity_src_io <<<"$translation_units" && grep -v unity_src_io <<<"$translation_units")
  combine_units /unity_src_
  combine_units /cli_tests.dir/
  grep -vE '/unity_src_|/(unit|cli)_tests.dir/' <<<"$translation_units" | sed 's/.*/"&"/'
}

if (($# > 0)); then printf '"%s"\n' "${files[@]}"; else list_default_arguments; fi |
  xargs -L 1 -P "${JOBS:-$(nproc)}" clang-tidy-22 -p build --quiet --config-file=.clang-tidy \
    --extra-arg=--gcc-install-dir="$gcc_directory" --extra-arg=-Wno-unknown-warning-option \
    --extra-arg=-Wno-unused-command-line-argument --extra-arg=-I"$PWD/build/generated"
