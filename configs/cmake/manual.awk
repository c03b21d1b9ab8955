# Converts the help text, as generate_manual.sh formats it, to a manual page.
function escape_roff(string) {
  gsub(/\\/, "\\e", string)
  gsub(/-/, "\\-", string)
  gsub(/'/, "\\(aq", string)
  gsub(/~/, "\\(ti", string)
  return "\\&" string
}

function close_example_block() {
  if (in_example_block) print ".EE"
  in_example_block = 0
}

BEGIN {
  print ".TH ISPNMF 1 \"\" \"" version "\""
  print ".nr HY 0\n.nh\n.ad l"
  print ".SH NAME\nispnmf \\- non\\-negative matrix factorization on one core or an MPI cluster"
}
/^Usage: / {
  close_example_block()
  split($0, tokens, " ")
  print NR == 1 ? ".SH SYNOPSIS" : ".SH \"ISPNMF " toupper(tokens[3]) "\""
  print "\\fB" escape_roff(substr($0, 8)) "\\fR"
  if (NR == 1) print ".SH DESCRIPTION"
  next
}
/^$/ { close_example_block(); after_blank_line = 1; next }
/^Examples:$/ { print ".SS Examples\n.EX"; in_example_block = 1; after_blank_line = 0; next }
in_example_block { print escape_roff(substr($0, 3)); next }
/^[A-Z].*:$/ { print ".SS \"" escape_roff(substr($0, 1, length($0) - 1)) "\""; after_blank_line = 0; next }
NF == 3 {
  print ".TP\n\\fB" escape_roff(($2 == "" ? "" : $2 ", ") substr($1, 3)) "\\fR\n" escape_roff($3)
  next
}
/^  [a-z]/ {
  split($0, tokens, " ")
  sub(/^ +[^ ]+ +/, "")
  print ".TP\n\\fB" escape_roff(tokens[1]) "\\fR\n" escape_roff($0)
  next
}
{ print (after_blank_line ? ".PP\n" : "") escape_roff($0); after_blank_line = 0 }
END {
  close_example_block()
  print ".SH \"SEE ALSO\"\n.BR mpirun (1),\n.BR srun (1),\nand the manual in \\fIshare/doc/ispnmf\\fR of the installation."
}
