#!/usr/bin/env bash
# Builds build/ispnmf against the installed dependencies: system packages, modules or a conda environment. Installs
# missing libraries with apt, and a missing or unsupported compiler or CMake from conda-forge (see toolchain.sh).
# If it cannot, it reports what is missing.
#
#   jobs/build.sh [--tests] [EXTRA_PACKAGE...]
#
# ISPNMF_CMAKE_OPTIONS is passed to cmake. CMAKE_BUILD_PARALLEL_LEVEL sets the number of concurrent compiler processes.
set -euo pipefail
source_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_directory=$source_directory/build
# shellcheck source=jobs/toolchain.sh
source "$source_directory/jobs/toolchain.sh"

# conda-forge's GCC also uses the C library headers and the C compiler that g++ depends on.
packages=(
  g++ make openmpi-bin libopenmpi-dev libhdf5-openmpi-dev libeigen3-dev libboost-program-options-dev
  libhwy-dev libxxhash-dev nlohmann-json3-dev libexpat1-dev libexif-dev libjpeg-dev libtiff-dev libwebp-dev
  libfast-float-dev libisal-dev liblzf-dev libmatio-dev libpng-dev libturbojpeg0-dev libzip-dev
  libicu-dev libstemmer-dev
)
read -r -a cmake_options <<<"${ISPNMF_CMAKE_OPTIONS:-}"
if [[ ${1:-} == --tests ]]; then
  shift
  packages+=(libgtest-dev libgmock-dev dpkg-dev file)
  cmake_options+=(-DISPNMF_TESTS=ON)
fi

configure_build() {
  cmake -S "$source_directory" -B "$build_directory" --log-level=WARNING "${cmake_options[@]}"
}

# The cache can refer to an unsupported compiler, or to a substitute for a missing library, such as serial HDF5.
clear_cmake_cache() {
  rm -f "$build_directory/CMakeCache.txt"
}

# install_packages PACKAGE...: installs each missing PACKAGE with apt. On failure, lists them and returns 1.
install_packages() {
  local missing_packages=() package sudo_prefix=()
  command -v apt-get >/dev/null || return 1
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing_packages+=("$package")
  done
  ((${#missing_packages[@]} > 0)) || return 0
  if ((EUID != 0)); then sudo_prefix=(sudo); fi
  if ((EUID == 0)) || command -v sudo >/dev/null; then
    echo "Installing ${missing_packages[*]}"
    if "${sudo_prefix[@]}" apt-get update -qq && "${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing_packages[@]}"; then
      return 0
    fi
  fi
  echo "Cannot install these Debian packages, which requires root or sudo and a network: ${missing_packages[*]}" >&2
  return 1
}

exit_with_error() {
  printf '%s\n' "$1" "Without root, install all dependencies from conda-forge:" \
    "  micromamba create -f $source_directory/configs/environment.yml && micromamba activate ispnmf" >&2
  clear_cmake_cache
  exit 1
}

if (($# > 0)); then install_packages "${packages[@]}" "$@" || exit_with_error "Cannot install the extra packages: $*"; fi
# The distribution's versions may be recent enough.
if [[ -z ${CXX:-} ]] && ! command -v c++ >/dev/null; then install_packages g++ || true; fi
if ! command -v cmake >/dev/null && ! find_conda_client >/dev/null; then install_packages cmake || true; fi
select_toolchain

# Another version of CMake configured this directory, so the cache may also refer to another GCC's libraries.
[[ -d $build_directory/CMakeFiles/$(get_cmake_version) ]] || clear_cmake_cache
if ! configure_build &>/dev/null && ! { clear_cmake_cache && configure_build &>/dev/null; }; then
  install_packages "${packages[@]}" || true
  clear_cmake_cache
  configure_build || exit_with_error "CMake cannot configure ispnmf with the installed dependencies."
fi
core_count=$(nproc)
# Each compiler process uses about 1 GB of memory.
cmake --build "$build_directory" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$((core_count < 8 ? core_count : 8))}"
