# shellcheck shell=bash
# Defines select_toolchain, which provides GCC 16 and CMake 4.4 to the scripts that build.

readonly min_gcc_version=16 min_cmake_version=4.4
readonly toolchain_directory=${XDG_CACHE_HOME:-$HOME/.cache}/ispnmf/toolchain

# Tests the version of libstdc++, so that a Clang that uses the standard library of GCC 16 also passes.
has_supported_compiler() {
  local compiler_command=("${CXX:-c++}")
  [[ -x ${CXX:-} ]] || read -r -a compiler_command <<<"${CXX:-c++}"  # CXX may include a launcher or flags
  printf '#include <version>\n#if _GLIBCXX_RELEASE < %s\n#error\n#endif\n' $min_gcc_version |
    "${compiler_command[@]}" -std=c++23 -x c++ -E - &>/dev/null
}

# Prints nothing if cmake is not on PATH.
get_cmake_version() {
  cmake --version 2>/dev/null | sed -n 's/^cmake version //p' || true
}

has_supported_cmake() {
  printf '%s\n' $min_cmake_version "$(get_cmake_version)" | sort --version-sort --check=quiet
}

find_conda_client() {
  type -P micromamba || type -P mamba || type -P conda
}

# create_conda_prefix PREFIX PACKAGE: installs PACKAGE from conda-forge. Replaces an incomplete installation in PREFIX.
create_conda_prefix() {
  echo "Installing $2 from conda-forge into $1"
  rm -rf "$1"
  "$(find_conda_client)" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2" >&2 || {
    echo "Cannot install $2 from conda-forge into $1." >&2
    exit 1
  }
}

# Installs conda-forge's GCC, and a wrapper that compiles against the system's C library and packages.
install_gcc() {
  local prefix=$toolchain_directory/gcc-$min_gcc_version architecture compiler
  architecture=$(uname -m)
  create_conda_prefix "$prefix" "gxx_impl_linux-${architecture#x86_}=$min_gcc_version"
  compiler=$prefix/bin/$architecture-conda-linux-gnu-g++
  # This file adds $prefix/lib to the RPATH of every binary, where its zlib would shadow the system's.
  rm -f "$prefix"/lib/gcc/*/*/specs
  mkdir -p "$toolchain_directory/bin"
  printf '#!/usr/bin/env bash\nexec %q --sysroot=/ "$@"\n' "$compiler" >"$toolchain_directory/bin/c++"
  chmod +x "$toolchain_directory/bin/c++"
}

install_cmake() {
  local prefix=$toolchain_directory/cmake-$min_cmake_version
  create_conda_prefix "$prefix" "cmake>=$min_cmake_version"
  mkdir -p "$toolchain_directory/bin"
  ln -sf "$prefix"/bin/{cmake,ctest,cpack} "$toolchain_directory/bin"
}

# Exports CXX and PATH so that they select a supported compiler and CMake. Tries the current ones, then those in
# toolchain_directory, and then installs them there. Exits with 1 if that requires a conda client and none is on PATH.
select_toolchain() {
  local requirements=()
  if ! has_supported_compiler; then
    export CXX=$toolchain_directory/bin/c++
    has_supported_compiler || requirements+=("GCC $min_gcc_version")
  fi
  if ! has_supported_cmake; then
    export PATH=$toolchain_directory/bin:$PATH
    has_supported_cmake || requirements+=("CMake $min_cmake_version")
  fi
  if ((${#requirements[@]} > 0)) && ! find_conda_client >/dev/null; then
    echo "ispnmf requires ${requirements[0]}${requirements[1]:+ and ${requirements[1]}} or later: put micromamba, mamba or conda on PATH and rerun this command," \
      "which then installs the toolchain from conda-forge." >&2
    exit 1
  fi
  has_supported_compiler || install_gcc
  has_supported_cmake || install_cmake
  hash -r  # bash has cached the path of the previous cmake
}
