#!/usr/bin/env bash
# Runs a fit from an installation prefix or from the extracted .deb, and checks the other installed files.
#
#   tests/install/program_test.sh BUILD_DIRECTORY prefix|deb
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

build_and_extract_deb() {
  local mpi_library_path dependencies package
  mpi_library_path=$(get_library_path "$build_directory/ispnmf" libmpi.so)
  if ! { command -v dpkg-shlibdeps && command -v file && dpkg-query -S "$mpi_library_path"; } &>/dev/null; then
    echo "Skipped the .deb test: it requires dpkg-dev, file, and a build against Debian's packages."
    exit 77
  fi
  run_quietly "${CMAKE%cmake}cpack" --config "$build_directory/CPackConfig.cmake" -B "$temporary_directory"
  dependencies=$(dpkg-deb --field ispnmf_*.deb Depends)
  for package in libc6 openmpi-bin libhdf5-openmpi libhwy libmatio libpng; do
    [[ $dependencies == *$package* ]] || fail_test "the .deb does not depend on $package: $dependencies"
  done
  # Fails if the .deb requires a version that is not installed, such as the libstdc++6 of a newer GCC.
  run_quietly dpkg-checkbuilddeps -I -d "$dependencies" /dev/null
  dpkg-deb --extract ispnmf_*.deb extracted
  mv extracted/usr "$prefix"
}

if [[ $2 == deb ]]; then build_and_extract_deb; else install_build; fi
program=$prefix/bin/ispnmf
data_directory=$prefix/share
binaries=("$program" "$(find "$prefix" -name libispnmf.so)")
check_runtime_libraries "${binaries[@]}"
dynamic_sections=$(readelf --dynamic "${binaries[@]}")
if grep -F "$build_directory" <<<"$dynamic_sections"; then fail_test "an RPATH contains the build directory"; fi
if grep -F libmpi_cxx <<<"$dynamic_sections"; then fail_test "a binary links Open MPI's C++ bindings"; fi

run_quietly "$MPIRUN" -np 2 "$program" generate --samples 600 --features 100 --classes 4 -o images.h5
summary=$("$MPIRUN" -np 2 "$program" fit images.h5 -r 8 --clusters 4 --labels labels --json --quiet -o fit.h5)
[[ $summary =~ \"accuracy\":(1|0\.9) ]] || fail_test "expected an accuracy of at least 0.9: $summary"
run_quietly "$program" fit images.h5 -r 4 --config "$data_directory/ispnmf/configs/parts.conf" --max-iter 5 -o parts.h5

resolved_program=$(unset ISPNMF && bash -c 'source "$0" && realpath "$ISPNMF"' "$data_directory/ispnmf/jobs/common.sh")
[[ $resolved_program -ef $program ]] || fail_test "the job scripts set ISPNMF to $resolved_program, expected $program"
[[ -x $data_directory/ispnmf/jobs/fit.sbatch && -s $data_directory/doc/ispnmf/docs/models.md ]] ||
  fail_test "jobs/fit.sbatch or docs/models.md is not installed"

# shellcheck source=/dev/null
source "$data_directory/bash-completion/completions/ispnmf"
# list_completions ARGUMENT...: prints the completions of the last ARGUMENT, delimited by spaces.
list_completions() {
  # shellcheck disable=SC2034  # read by the completion function
  local COMP_WORDS=(ispnmf "$@") COMP_CWORD=$#
  _complete_ispnmf ispnmf "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  echo " ${COMPREPLY[*]} "
}
[[ $(list_completions gen) == " generate " && $(list_completions fit x.h5 --model s) == " semi svd " &&
  $(list_completions fit -o "") == "  " ]] || fail_test "unexpected completions for 'gen', '--model s' or '-o'"

manual_source=$(sed 's/\\-/-/g' "$data_directory/man/man1/ispnmf.1")
for command in $("$program" --help | awk '/^Commands:/, /^$/ { if (/^  /) print $1 }'); do
  manual_section=$(sed -n "/^\.SH \"ISPNMF ${command^^}\"/,/^\.SH /p" <<<"$manual_source")
  completions=$(list_completions "$command" --)
  for option in $("$program" "$command" --help | grep -oP '^  (-. \[ )?\K--[a-z0-9-]+'); do
    grep -qE -- "^.fB.*$option( |.fR)" <<<"$manual_section" || fail_test "the manual page does not list $command $option"
    [[ $completions == *" $option "* ]] || fail_test "the completion script does not list $command $option"
  done
done
if command -v groff >/dev/null; then
  groff_warnings=$(groff -man -ww -z "$data_directory/man/man1/ispnmf.1" 2>&1)
  [[ -z $groff_warnings ]] || fail_test "$groff_warnings"
fi
