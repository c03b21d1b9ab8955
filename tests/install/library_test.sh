#!/usr/bin/env bash
# Builds the consumer project against the library, outside the source tree, and runs it.
#
#   tests/install/library_test.sh BUILD_DIRECTORY               with find_package
#   tests/install/library_test.sh BUILD_DIRECTORY fetch         with FetchContent from the checkout, unoptimized
#   tests/install/library_test.sh BUILD_DIRECTORY fetch URL     with FetchContent from a git URL, optimized
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

if (($# == 1)); then
  install_build
  cmake_options=(-DCMAKE_PREFIX_PATH="$prefix")
elif (($# == 2)); then
  cmake_options=(-DREPOSITORY_URL=unused -DFETCHCONTENT_SOURCE_DIR_ISPNMF="$source_directory" -DCMAKE_BUILD_TYPE=None)
else
  cmake_options=(-DREPOSITORY_URL="$3")
fi
cp -r "$source_directory/tests/install/consumer" .
run_quietly "$CMAKE" -S consumer -B build "${cmake_options[@]}"
run_quietly "$CMAKE" --build build

export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader  # probing other transports can print warnings
for launcher in env "$MPIRUN -np 4"; do
  # shellcheck disable=SC2086  # launcher includes arguments
  output=$($launcher build/consumer 2>&1) || fail_test "$launcher: $output"
  [[ -z $output ]] || fail_test "expected no output, got: $output"
done

library_path=$(find . -name libispnmf.so)
check_runtime_libraries build/consumer "$library_path"

# The symbol table covers every code path, including those that the consumer does not execute.
# Only ispnmf::Runtime initializes MPI, sets the environment or aborts, which cli.layers_test checks.
forbidden_symbols='_?exit|signal|sigaction|mallopt|stdout|stderr|puts|_*printf(_chk)?|_ZSt4c(out|err|log)'
if nm --dynamic --undefined-only "$library_path" | grep -E " ($forbidden_symbols)(@|$)"; then
  fail_test "libispnmf.so imports the forbidden symbols above"
fi
if nm --dynamic --defined-only --demangle "$library_path" | grep -vE ' ispnmf::(compiled|exported)::|typeinfo .*Error$'; then
  fail_test "libispnmf.so exports the internal symbols above"
fi
