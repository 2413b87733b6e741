/* Open MPI's OpenSHMEM headers include this path, which only its build tree has. */
#pragma once

#include <mpi.h>
