AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread

if HAVE_OSHMEM
check_PROGRAMS = openshmem openshmem-mended static-data
endif
LDADD = ../mpi/libsupport.la -loshmem $(MPI_LIBS)
openshmem_SOURCES = atomics.c harness.c harness.h mended.c misuse.c order.c runtime.c teams.c \
  transfers.c waits.c
openshmem_mended_SOURCES = $(openshmem_SOURCES)
openshmem_mended_LDADD = ../../oshmem/libsluice-shmem.la $(LDADD)
openshmem_mended_LDFLAGS = -no-install

../mpi/libsupport.la:
	$(MAKE) $(AM_MAKEFLAGS) -C ../mpi libsupport.la

EXTRA_DIST = lone-reads.c openshmem.list
