# The toolchain and all dependencies of ispnmf and its tests. Installing them does not require root:
#
#   micromamba create -f configs/environment.yml && micromamba activate ispnmf     (or conda, or mamba)
#   tests/run.sh
name: ispnmf
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc >=16
  - gxx >=16
  - binutils
  - cmake >=4.4
  - make
  - openmpi
  - hdf5 * mpi_openmpi_*
  - eigen
  - libboost-devel
  - libhwy
  - xxhash
  - nlohmann_json
  - expat
  - fast_float
  - icu
  - isa-l
  - liblzf
  - libmatio
  - libzip
  - libpng
  - libjpeg-turbo
  - libexif
  - libtiff >=4.5
  - libwebp-base
  # Test dependencies.
  - gtest
  - gmock
