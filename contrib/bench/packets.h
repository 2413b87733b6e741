/* What a host of contrib/on-hosts has put on the network. */
#ifndef SLUICE_BENCH_PACKETS_H
#define SLUICE_BENCH_PACKETS_H

#include "harness.h"

static inline double packets_sent(void) {
  double count = 0;
  FILE* file = fopen("/sys/class/net/eth0/statistics/tx_packets", "r");
  require(file && fscanf(file, "%lf", &count) == 1, "cannot count eth0's packets");
  fclose(file);
  return count;
}

#endif
