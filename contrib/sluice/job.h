/* What the MPI jobs of the sluice command share. */
#pragma once

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static inline void tell(int rank, const char* key, const char* value) {
  printf("sluice-fact %d %s %s\n", rank, key, value);
  fflush(stdout);
}

/* Gives each rank a target of its own, on another host where the mapping allows it. */
static inline int choose_target(int* hosts) {
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm host, by_host;
  int first_on_host = rank, most_on_a_host, place, target;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
  MPI_Bcast(&first_on_host, 1, MPI_INT, 0, host);
  MPI_Comm_size(host, &most_on_a_host);
  MPI_Allreduce(MPI_IN_PLACE, &most_on_a_host, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  *hosts = first_on_host == rank;
  MPI_Allreduce(MPI_IN_PLACE, hosts, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  const int shift = *hosts > 1 ? most_on_a_host : 1;
  MPI_Comm_split(MPI_COMM_WORLD, 0, first_on_host, &by_host);
  MPI_Comm_rank(by_host, &place);
  MPI_Sendrecv(&rank, 1, MPI_INT, (place + ranks - shift) % ranks, 0, &target, 1, MPI_INT,
               (place + shift) % ranks, 0, by_host, MPI_STATUS_IGNORE);
  MPI_Comm_free(&by_host);
  MPI_Comm_free(&host);
  return target;
}

static inline void tell_sluice_version(int rank, MPI_Win win) {
  MPI_Info info;
  char version[MPI_MAX_INFO_VAL + 1];
  int found;
  MPI_Win_get_info(win, &info);
  MPI_Info_get(info, "sluice_version", MPI_MAX_INFO_VAL, version, &found);
  MPI_Info_free(&info);
  if (found) tell(rank, "sluice", version);
}

static inline void tell_of_network(const char* key, const char* value) {
  int rank;
  char name[32];
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  snprintf(name, sizeof name, "network_%s", key);
  tell(rank, name, value);
}

/* After a window. These jobs run without Sluice too, so they do not link it. */
static inline void tell_network(void) {
  void* library = dlopen("libsluice.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return;
  void (*describe)(void (*)(const char*, const char*));
  *(void**)&describe = dlsym(library, "sluice_describe_network");
  if (describe) describe(tell_of_network);
  dlclose(library);
}
