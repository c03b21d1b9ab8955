#!/usr/bin/env bash
# Tests jobs/build.sh and the CMake version check against stubs of an unsupported compiler and CMake.
#
#   tests/install/toolchain_test.sh BUILD_DIRECTORY
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# write_stub NAME SCRIPT
write_stub() {
  printf '#!/bin/sh\n%s\n' "$2" >"stubs/$1"
  chmod +x "stubs/$1"
}

# expect_build_error PATTERN: runs a copy of jobs/build.sh with PATH=stubs. It must fail with output matching PATTERN.
expect_build_error() {
  local output
  if output=$(env -i PATH="$PWD/stubs" HOME="$PWD/home" jobs/build.sh 2>&1); then fail_test "jobs/build.sh succeeded"; fi
  # shellcheck disable=SC2053  # a glob pattern
  [[ $output == $1 ]] || fail_test "expected '$1', got '$output'"
}

cp -r "$source_directory/jobs" .
mkdir stubs
for tool in bash dirname rm sed sort uname; do ln -s "$(type -P $tool)" stubs; done
instructions="or later: put micromamba, mamba or conda on PATH and rerun this command, which then installs the toolchain from conda-forge."

write_stub c++ 'exit 1'
write_stub cmake 'echo cmake version 3.25.1'
expect_build_error "ispnmf requires GCC 16 and CMake 4.4 $instructions"
write_stub cmake 'echo cmake version 4.10.0'
expect_build_error "ispnmf requires GCC 16 $instructions"
write_stub c++ 'while read -r _; do :; done'
write_stub cmake 'echo cmake version 4.3.9'
expect_build_error "ispnmf requires CMake 4.4 $instructions"

write_stub conda 'echo "conda $*"; exit 1'
expect_build_error "*conda create * --override-channels --channel conda-forge cmake>=4.4*Cannot install cmake>=4.4 *"

output=$("$CMAKE" -DCMAKE_CXX_COMPILER=g++ -DCMAKE_CXX_COMPILER_ID=GNU -DCMAKE_CXX_COMPILER_VERSION=12.2.0 \
  -P "$source_directory/configs/cmake/compiler.cmake" 2>&1) && fail_test "compiler.cmake accepted GCC 12"
[[ $output == *"requires GCC 16 or later, but g++ is GCC 12.2.0"* ]] || fail_test "unexpected error message: $output"
