/* Why a call can fail, for C and C++ alike. X(enumerator, the MPI error class that it amounts to)
 */
#pragma once

#define SLUICE_CAUSES(X)           \
  X(kNone, MPI_SUCCESS)            \
  X(kArgument, MPI_ERR_ARG)        \
  X(kAttach, MPI_ERR_RMA_ATTACH)   \
  X(kBuffer, MPI_ERR_BUFFER)       \
  X(kCount, MPI_ERR_COUNT)         \
  X(kDisplacement, MPI_ERR_DISP)   \
  X(kFlavor, MPI_ERR_RMA_FLAVOR)   \
  X(kGroup, MPI_ERR_GROUP)         \
  X(kMemory, MPI_ERR_NO_MEM)       \
  X(kOp, MPI_ERR_OP)               \
  X(kPeer, MPI_ERR_OTHER)          \
  X(kRange, MPI_ERR_RMA_RANGE)     \
  X(kRank, MPI_ERR_RANK)           \
  X(kShared, MPI_ERR_RMA_SHARED)   \
  X(kSync, MPI_ERR_RMA_SYNC)       \
  X(kSystem, MPI_ERR_OTHER)        \
  X(kTruncation, MPI_ERR_TRUNCATE) \
  X(kType, MPI_ERR_TYPE)
