AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS) -ldl

check_PROGRAMS = datagrams packets rdma remap
packets_LDADD = $(MPI_LIBS)

EXTRA_DIST = verbs.list
