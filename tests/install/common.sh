# shellcheck shell=bash
# Shared setup of the installation tests. Their first argument is the build directory. CTest also sets CMAKE, MPIRUN,
# CXX and CXXFLAGS.
set -euo pipefail
# shellcheck disable=SC2034  # used by the scripts that source this file
source_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_directory=$(cd "$1" && pwd)
: "${CMAKE:=cmake}" "${MPIRUN:=mpirun}"
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
cd "$temporary_directory"
prefix="$temporary_directory/install prefix"

fail_test() {
  echo "FAILED: $*" >&2
  exit 1
}

# run_quietly COMMAND...: if COMMAND fails, prints its output and fails the test.
run_quietly() {
  "$@" >"$temporary_directory/log" 2>&1 || fail_test "$*"$'\n'"$(cat "$temporary_directory/log")"
}

# Installs the build and then moves it to $prefix, which tests that the installation is relocatable.
install_build() {
  run_quietly "$CMAKE" --install "$build_directory" --prefix "$temporary_directory/original"
  mv "$temporary_directory/original" "$prefix"
}

# get_library_path BINARY SONAME_PREFIX: prints the canonical path of the library that BINARY loads, if any.
get_library_path() {
  ldd "$1" | sed -n "s/^\t$2[^ ]* => \(\/.*\) (0x.*/\1/p" | xargs -r -d '\n' realpath
}

# check_runtime_libraries BINARY...: fails the test if a BINARY needs the compiler's directory at run time. Each runtime
# library must be in the test's directory, in a system directory, or in the conda environment that also provides MPI.
check_runtime_libraries() {
  local binary soname library_path
  for binary in "$@"; do
    if ldd "$binary" 2>&1 | grep 'not found'; then fail_test "$binary has unresolved dependencies"; fi
    for soname in libstdc++.so libgcc_s.so libgomp.so; do
      library_path=$(get_library_path "$binary" $soname)
      case $library_path in
        "" | "$(realpath "$temporary_directory")"/* | /usr/lib/* | /usr/lib64/* | /lib/* | /lib64/*) ;;
        "$(dirname "$(get_library_path "$binary" libmpi.so)")"/*) ;;
        *) fail_test "$binary loads $library_path, expected a library in the installation or a system directory" ;;
      esac
    done
  done
}
