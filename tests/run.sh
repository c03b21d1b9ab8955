#!/usr/bin/env bash
# Installs missing dependencies, builds ispnmf and runs its tests. The arguments are passed to ctest, as in -R unit.
#
# ISPNMF_DATA is the directory of the public data sets (docs/development.md). If it is unset, their tests are skipped.
set -euo pipefail
source_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_directory=$source_directory/build
"$source_directory/jobs/build.sh" --tests

ctest_path=$(sed -n 's/^CMAKE_CTEST_COMMAND:INTERNAL=//p' "$build_directory/CMakeCache.txt")
exit_code=0
"$ctest_path" --test-dir "$build_directory" --output-on-failure --no-tests=error --parallel 2 "$@" || exit_code=$?
# CTest suppresses the output of passing executables, including the test cases that they skipped.
grep -h -A 1 -E '(: Skipped$|^Skipped)' "$build_directory/Testing/Temporary/LastTest.log" |
  sed -e '/^--$/d' -e '/^<end of output>$/d' -e 's/^.*: Skipped$/Skipped:/' || true
exit $exit_code
