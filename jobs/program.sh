# shellcheck shell=bash
# Sets ISPNMF, unless it is set, to the first executable found: in the checkout's build directory, in the installation
# prefix, or on PATH. Defines the functions that read its JSON summaries.

jobs_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
for candidate in "$jobs_directory/../build/ispnmf" "$jobs_directory/../../../bin/ispnmf" "$(command -v ispnmf)"; do
  if [[ -z ${ISPNMF:-} && -x $candidate ]]; then ISPNMF=$candidate; fi
done
if [[ -z ${ISPNMF:-} ]]; then
  echo "Cannot find the ispnmf executable in build, the installation prefix or PATH: build it, or set ISPNMF." >&2
  exit 2
fi

# read_json_number KEY: prints the first numeric value of KEY in the JSON summary on standard input.
read_json_number() {
  grep -oP "\"$1\":\\K[-+.0-9e]+" | sed -n 1p
}

# compute_max_rank INPUT: prints the minimum of the sample count and the feature count of INPUT.
compute_max_rank() {
  local metadata
  metadata=$("$ISPNMF" info "$1" --json --quiet) || return
  printf '%s\n' "$(read_json_number samples <<<"$metadata")" "$(read_json_number features <<<"$metadata")" |
    sort -n | sed -n 1p
}
