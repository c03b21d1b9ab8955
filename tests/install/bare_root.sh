#!/usr/bin/env bash
# The slow release test of the last commit. Clones it into a minimal Debian root and runs the README's two commands,
# which install GCC and CMake from conda-forge. Then installs the .deb into a second root, which has no compiler, and
# runs a fit there. Requires root, git, debootstrap and micromamba.
#
#   tests/install/bare_root.sh NEW_DIRECTORY [SUITE]
set -euo pipefail
source_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
micromamba_path=$(type -P micromamba) || {
  echo "bare_root.sh requires micromamba on PATH." >&2
  exit 2
}
mkdir "$1"
cd "$1"

# run_in_chroot ROOT_DIRECTORY SCRIPT. The mounts are in a private namespace, so they are removed when SCRIPT exits.
run_in_chroot() {
  # shellcheck disable=SC2016  # expanded by the inner shell
  unshare --mount bash -ec 'for directory in dev proc sys; do mount --rbind /$directory "$0/$directory"; done
    exec chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
      CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-}" bash -ec "$1"' "$1" "$2"
}

debootstrap --variant=minbase "${2:-bookworm}" build_root
cp /etc/hosts build_root/etc
cp -a build_root runtime_root
cp "$micromamba_path" build_root/usr/local/bin
install -D -m 644 {,build_root}/etc/ssl/certs/ca-certificates.crt  # for micromamba's TLS connections
git clone "file://$source_directory" build_root/ispnmf
run_in_chroot build_root 'cd ispnmf; jobs/quickstart.sh; tests/run.sh; make -C build package'

cp build_root/ispnmf/build/ispnmf_*.deb runtime_root
run_in_chroot runtime_root 'apt-get update; apt-get install --yes --no-install-recommends /ispnmf_*.deb
  if ldd -r /usr/lib/libispnmf.so 2>&1 | grep -E "not found|undefined symbol"; then exit 1; fi
  ispnmf generate --samples 3000 -o images.h5
  mpirun --allow-run-as-root --oversubscribe -np 2 ispnmf fit images.h5 -r 20 --clusters 10 --labels labels -o fit.h5'
echo "The build root and the runtime root passed"
