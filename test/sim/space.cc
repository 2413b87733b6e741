// OpenSHMEM's symmetric memory, compiled with the simulation's checks.
#include "oshmem/symmetric/space.cc"  // NOLINT(bugprone-suspicious-include)
