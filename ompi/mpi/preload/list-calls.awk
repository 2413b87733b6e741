# awk -f list-calls.awk no-news.txt HEADER
#
# Prints X(NAME, WINDOW) for each function of the preprocessed HEADER that no-news.txt does not list.
# WINDOW is the place of its MPI_Win among its arguments, from 1, or 0 if it has none.

/^#/ || /^$/ { next }

FNR == NR {
  no_news = no_news (no_news == "" ? "" : "|") $0
  next
}

{
  gsub(/"[^"]*"/, "")
  header = header " " $0
}

function list(name, parameter_list,    parameters, count, window, i) {
  if (name ~ "^MPIX?_(" no_news ")(_c|_x)?$" || name in listed) return
  listed[name] = 1
  count = split(parameter_list, parameters, ",")
  if (count > 13 || parameter_list ~ /(float|double) [^*]/) {
    print "libsluice-mpi.so cannot pass on the arguments of " name > "/dev/stderr"
    exit 1
  }
  window = 0
  for (i = count; i > 0; i--) if (parameters[i] ~ /^ *MPI_Win( +[a-z_0-9]*)? *$/) window = i
  print "X(" name ", " window ")"
}

END {
  gsub(/\t/, " ", header)
  total = split(header, declarations, ";")
  for (d = 1; d <= total; d++) {
    text = declarations[d]
    if (text ~ /typedef/ || !match(text, /[ *]MPIX?_[A-Z][a-z][A-Za-z_0-9]* *\([^)]*/)) continue
    split(substr(text, RSTART + 1, RLENGTH - 1), halves, / *\(/)
    list(halves[1], halves[2])
  }
}
