/* GPU memory for the tests, through CUDA's driver API. GPU_LIBRARY names the library: a stand-in,
 * or libcuda.so.1 for a real GPU. The first call loads it, with RTLD_LOCAL. */
#pragma once

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"
#include "stand-in.h"

/* Zeroed, and of any kind but UNKNOWN. */
void* gpu_allocate(enum memory kind, size_t bytes);
void gpu_free(enum memory kind, void* address);
void gpu_write(void* into, const void* from, size_t bytes);
void gpu_read(void* into, const void* from, size_t bytes);

void gpu_set_word(int64_t* word, int64_t value);
int64_t gpu_word(const int64_t* word);

/* A function of stand-in.h. It ends the job on a real GPU. */
void* gpu_function(const char* name);
#define STAND_IN(name) ((__typeof__(stand_in_##name)*)gpu_function("stand_in_" #name))
