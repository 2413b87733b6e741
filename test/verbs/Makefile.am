AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread

check_PROGRAMS = packets rdma
packets_LDADD = $(MPI_LIBS)
rdma_LDADD = ../mpi/libsupport.la $(MPI_LIBS)

EXTRA_DIST = verbs.list
