AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread

if HAVE_OSHMEM
check_PROGRAMS = openshmem static-data
endif
LDADD = ../mpi/libsupport.la -loshmem $(MPI_LIBS)
openshmem_SOURCES = atomics.c harness.c harness.h misuse.c order.c runtime.c transfers.c waits.c

../mpi/libsupport.la:
	$(MAKE) $(AM_MAKEFLAGS) -C ../mpi libsupport.la

EXTRA_DIST = openshmem.list
