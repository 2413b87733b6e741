// Prints reference.md from the tables of parameters, hints and counters.
#include <cstdio>

#include "ompi/rma/hints.h"
#include "opal/stats/counters.h"

namespace {

void print_parameters() {
  std::puts(R"(
## Parameters

The defaults suit most jobs. To change a parameter, put its name in capitals after `SLUICE_`:

```sh
SLUICE_BATCH_BYTES=64k sluice run -n 2 ./app
```

Under Open MPI without `sluice run`, and in its parameter files, put `osc_sluice_` before the name
instead, as in `--mca osc_sluice_batch_bytes 64k`. The variable `OMPI_MCA_osc_sluice_batch_bytes`
works under every MPI and launcher. Parameters govern OpenSHMEM too.
[Architecture](architecture.md) explains batches, credits and workers.

A size or a count may end in `k`, `M` or `G`, which are powers of 1024, and a time in `us`, `ms`,
`s`, `min` or `h`. A `# comment` may follow any value but a folder. A bad value makes the creation
of a window fail with a message that names the cause, and a misspelt name gets a warning.

| Parameter | Default | Range | Meaning |
|---|---|---|---|)");
  for (const sluice::Parameter& row : sluice::parameters()) {
    std::printf("| `%s` | %s | %s | %s |\n", row.name, *row.fallback ? row.fallback : "none",
                row.range().c_str(), row.help);
  }
}

void print_hints() {
  std::puts(R"(
## Hints

A hint is an info key of a window. Case and spaces in its value do not matter. Sluice warns once of
a value that makes no sense, and of a hint that all ranks must set if only some do, and ignores it.

`MPI_Win_get_info` reports the values in force. Open MPI 4.1 leaves the alignment out, and after
`MPI_Win_set_info` it repeats the text as it was typed.

| Key | Values | Effect |
|---|---|---|)");
  for (const auto& [key, values, help] : sluice::rma::Hints::table()) {
    std::printf("| `%s` | %s | %s |\n", key, values, help);
  }
}

void print_counters() {
  constexpr std::array kClasses{"counter", "timer", "high watermark"};
  std::puts(R"(
## Counters

[Reports](behaviour.md#the-format-of-reports) hold these counters for each rank and each window.
With Open MPI's components, each is also an MPI_T performance variable, whose name has `osc_sluice_`
in front. It is continuous, has the type `MPI_UNSIGNED_LONG_LONG`, and covers the whole process.

| Counter | Class | Meaning |
|---|---|---|)");
  for (const auto& [name, kind, help] : sluice::kCounterTable) {
    std::printf("| `%s` | %s | %s |\n", name, kClasses[kind], help);
  }
}

}  // namespace

int main() {
  std::puts(R"(# Reference

This page lists Sluice's [parameters](#parameters), [hints](#hints) and [counters](#counters), and
is generated from the code. For the options of the `sluice` command, see `man sluice`.)");
  print_parameters();
  print_hints();
  print_counters();
}
