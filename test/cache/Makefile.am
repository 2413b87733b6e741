AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS)

check_PROGRAMS = promise patterns
if HAVE_OSHMEM
check_PROGRAMS += symmetric
endif
symmetric_LDADD = -loshmem $(LDADD)

EXTRA_DIST = cache.list stale.c test_command.py
