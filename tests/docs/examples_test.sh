#!/usr/bin/env bash
# Runs the sh, python and cpp blocks of README.md and docs/*.md against an installation. Each page's blocks run in
# order, in a new directory with the fixtures of inputs.sh. docs/install.md specifies which blocks are not executed.
#
#   tests/docs/examples_test.sh BUILD_DIRECTORY [PAGE...]
pages=()
for page in "${@:2}"; do pages+=("$(realpath "$page")"); done
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../install/common.sh"
((${#pages[@]} > 0)) || pages=("$source_directory/README.md" "$source_directory"/docs/*.md)
script_directory=$source_directory/tests/docs
install_build
PATH=$prefix/bin:$PATH

mkdir inputs inputs/build blocks
ln -s "$prefix/bin/ispnmf" inputs/build
ln -s "$prefix"/share/ispnmf/{configs,jobs} inputs
(cd inputs && run_quietly bash -e "$script_directory/inputs.sh")

# Extracts each block to a file named by its page and line number, such as blocks/library-0012.cpp.
awk '/^ *```/ {
       block_path = ""
       in_block = !in_block
       if (in_block && match($0, /```(sh|python|cpp)( no-run)?$/)) {
         page = FILENAME
         gsub(/.*\/|\.md$/, "", page)
         block_path = sprintf("blocks/%s-%04d.%s%s", page, FNR, substr($1, 4), NF > 1 ? ".no-run" : "")
         indent = RSTART
       }
       next
     }
     block_path != "" { print substr($0, indent) > block_path }' "${pages[@]}"

run_quietly "$CMAKE" -S "$script_directory" -B build -DCMAKE_PREFIX_PATH="$prefix" -DBLOCK_DIRECTORY="$temporary_directory/blocks"
run_quietly "$CMAKE" --build build

# Blocks that install, build or run tests would modify the host, so only their syntax is checked. See tests/install.
syntax_only_pattern='^ *(sudo|apt|apt-get|module|micromamba|conda|git|cmake|ctest) |(^| )(tests/|jobs/(build|quickstart)\.sh)'
block_count=0
for page in "${pages[@]}"; do
  page_name=$(basename "$page" .md)
  if [[ ! -e inputs/pbmc.h5ad ]] && grep -q pbmc.h5ad "$page"; then
    echo "Skipped $page_name.md: its inputs require ISPNMF_PYTHON."
    continue
  fi
  mkdir "$page_name.d"
  for input in inputs/*; do
    grep -qF -- "-o ${input#*/}" "$page" || cp -a "$input" "$page_name.d"  # omits files that the page writes
  done
  for block in "$temporary_directory/blocks/$page_name"-[0-9]*; do
    case $block in
      *.sh.no-run) command=(bash -n "$block") ;;
      *.sh)
        command=(env BASH_ENV="$script_directory/slurm.sh" bash -eo pipefail "$block")
        if grep -qE "$syntax_only_pattern" "$block"; then command=(bash -n "$block"); fi
        ;;
      *.python)
        if [[ -z ${ISPNMF_PYTHON:-} ]]; then
          echo "Skipped ${block##*/}: it requires ISPNMF_PYTHON."
          continue
        fi
        command=(env MPLBACKEND=agg "$ISPNMF_PYTHON" "$block")
        ;;
      *.cpp) command=("$MPIRUN" -np 2 "$temporary_directory/build/$(basename "$block" .cpp)") ;;
      *) continue ;;
    esac
    (cd "$page_name.d" && run_quietly "${command[@]}" </dev/null) || has_failure=1
    block_count=$((block_count + 1))
  done
done
echo "$block_count blocks were checked"
((block_count > 0 && ${has_failure:-0} == 0))
