/* Counts the packets, ACKs included, that Soft-RoCE carries for each operation of the benchmark.
 *
 *   packets WORKLOAD[=MOST]...     prints "WORKLOAD packets"; with MOST, Sluice must stay within it
 *
 * All hosts share one device, so its counter covers both directions. Run it with pml/ob1, whose
 * barriers go by TCP.
 */
#include <limits.h>

#define main yardstick_main
#include "../../contrib/bench/yardstick.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

static long packets_sent(void) {
  FILE* counters = popen("rdma statistic show link rxe0/1", "r");
  require(counters != NULL, "starting `rdma`");
  long packets = 0;
  require(fscanf(counters, "link %*s sent_pkts %ld", &packets) == 1, "the packet counter");
  pclose(counters);
  return packets;
}

/* The kernel caches the counter for 10 ms. */
static long settled_packets(void) {
  if (rank != 0) return 0;
  compute_for(0.05);
  return packets_sent();
}

/* The least of some rounds: a slow guest now and then retransmits, and UCX sends keep-alives. */
static double packets_per_step(long count) {
  long least = LONG_MAX;
  for (int round = 0; round < 4; round++) {
    const long before = settled_packets();
    timed_round(count);
    const long packets = settled_packets() - before;
    if (packets < least) least = packets;
  }
  return (double)least / (double)count;
}

static double packets_per_operation(void) {
  const int bulk = strncmp(chosen->name, "bulk", 4) == 0;
  const long count = bulk || chosen->operations > 1 ? 2 : 100;
  steps = 0;
  fill_window(0);
  MPI_Win_lock_all(0, win);
  timed_round(count); /* connects, and fetches the key */
  const double per_step = packets_per_step(count);
  MPI_Win_unlock_all(win);
  const int counts = chosen->effect == COUNTS || (chosen->effect == COUNTS_ON_RANK_1 && rank == 1);
  require_window(counts ? steps : 0, counts ? steps * chosen->written : 0);
  return per_step / chosen->operations / (chosen->origins == ALL ? size : 1);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  set_up("allocate");
  for (int next = 1; next < argc; next++) {
    const char* name = strtok(argv[next], "=");
    const char* most = strtok(NULL, "");
    chosen = NULL;
    for (int i = 0; i < WORKLOADS; i++)
      if (strcmp(name, workloads[i].name) == 0) chosen = &workloads[i];
    require(chosen && chosen->epoch == LOCK_ALL, "not a workload under MPI_Win_lock_all");
    const double packets = packets_per_operation();
    if (rank != 0) continue;
    printf("%s %.3f\n", name, packets);
    fflush(stdout);
    require(!most || (sluice_serves(win) && packets > 0 && packets <= strtod(most, NULL)), name);
  }
  MPI_Win_free(&win);
  MPI_Finalize();
  if (rank == 0) puts("ok");
  return 0;
}
