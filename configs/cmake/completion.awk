# Converts the help text, as generate_manual.sh formats it, to a bash completion script.
/^Usage: / && NR > 1 {
  split($0, tokens, " ")
  command = tokens[3]
  commands = commands " " command
}
NF == 3 {
  if (split($1, tokens, " ") == 2) {
    # The lower-case tokens of a value such as "nan|absent|FILE" are its choices. Without any, bash completes file command_names.
    choices = ""
    value_count = split(tokens[2], values, "|")
    for (k = 1; k <= value_count; ++k) if (values[k] ~ /^[a-z0-9-]+$/) choices = choices " " values[k]
    case_clauses = case_clauses "    " command ":" tokens[1] ":*) candidates='" choices "' ;;\n"
  }
  options[command] = options[command] " " tokens[1]
}
END {
  print "# shellcheck shell=bash\n_complete_ispnmf() {\n  local candidates=''\n  case ${COMP_WORDS[1]}:$3:$2 in"
  printf "%s", case_clauses
  command_count = split(commands, command_names, " ")
  for (k = 1; k <= command_count; ++k) print "    " command_names[k] ":*:-*) candidates='" options[command_names[k]] "' ;;"
  print "  esac"
  print "  if ((COMP_CWORD == 1)) || [[ $3 == help ]]; then candidates='" commands " --help --version'; fi"
  print "  mapfile -t COMPREPLY < <(compgen -W \"$candidates\" -- \"$2\")\n}\ncomplete -o default -F _complete_ispnmf ispnmf"
}
