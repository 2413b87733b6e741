// Prints reference.md from the tables of parameters, hints and counters.
#include <cstdio>

#include "ompi/rma/hints.h"
#include "opal/stats/counters.h"

namespace {

void print_parameters() {
  std::puts(R"(
## Parameters

Set one with `mpirun --mca osc_sluice_NAME VALUE`, as `OMPI_MCA_osc_sluice_NAME` in the environment,
or in a parameter file. They govern OpenSHMEM too. The
[glossary](architecture.md#glossary) explains the terms.

- A size or a count takes `k`, `M` or `G`, which are powers of 1024, as in `1.5M`. A time takes `us`,
  `ms`, `s`, `min` or `h`. Any number may be hexadecimal, and none may have a comma.
- A `# comment` may follow any value but a folder.
- A bad value makes window creation fail on all ranks, with a message that names the cause.
- A misspelt name gets a warning with the nearest name, wherever it is set.

| `osc_sluice_…` | Default | Range | Meaning |
|---|---|---|---|)");
  for (const sluice::Parameter& row : sluice::parameters()) {
    std::printf("| `%s` | %s | %s | %s |\n", row.name, *row.fallback ? row.fallback : "none",
                row.range().c_str(), row.help);
  }
}

void print_hints() {
  std::puts(R"(
## Hints

These are the info keys of a window. Case and spaces in a value do not matter, and a value that makes
no sense is ignored, with one warning. So is a hint that all ranks must set, if only some do.
`MPI_Win_get_info` reports the values in force. Open MPI 4.1 leaves the
alignment out of that report, and after `MPI_Win_set_info` it repeats the text as it was typed.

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

Each is a continuous MPI_T performance variable of type `MPI_UNSIGNED_LONG_LONG`, bound to no object,
that covers all windows of its process. `ompi_info --param osc sluice --level 4` lists them, and
[`sluice report`](tools.md#sluice-report) shows them for each window.

| `osc_sluice_…` | Class | Meaning |
|---|---|---|)");
  for (const auto& [name, kind, help] : sluice::kCounterTable) {
    std::printf("| `%s` | %s | %s |\n", name, kClasses[kind], help);
  }
}

}  // namespace

int main() {
  std::puts(R"(# Parameters, hints and counters

`make -C build/default/docs reference` writes this page from the tables in the code.)");
  print_parameters();
  print_hints();
  print_counters();
}
