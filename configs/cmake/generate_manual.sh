#!/usr/bin/env bash
# Generates the manual page and the bash completion script from the --help output of PROGRAM.
#
#   generate_manual.sh PROGRAM MANUAL_PATH COMPLETION_PATH
set -euo pipefail
script_directory=$(dirname "${BASH_SOURCE[0]}")
program=$1
unset "${!SLURM_@}" "${!PMI@}"  # inside a Slurm job, MPI_Init would block on the job's other tasks

# Concatenates the top-level help and that of each command, with one line per option: "  --name VALUE<tab>-n<tab>help".
top_level_help=$("$program" --help)
help_text=$(
  echo "$top_level_help"
  sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p' <<<"$top_level_help" | while read -r command; do
    "$program" "$command" --help </dev/null || exit
    echo
  done
)
help_text=$(sed -zE -e 's/ *\n {20,}/ /g' -e 's/\n  (--[a-z0-9-]+( [^ \n]+)?) +/\n  \1\t\t/g' \
  -e 's/\n  (-[a-zA-Z]) \[ (--[a-z0-9-]+) \]( [^ \n]+)? +/\n  \2\3\t\1\t/g' <<<"$help_text")

awk -F '\t' -v version="$("$program" --version)" -f "$script_directory/manual.awk" <<<"$help_text" >"$2"
awk -F '\t' -f "$script_directory/completion.awk" <<<"$help_text" >"$3"
