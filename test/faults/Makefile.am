AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS)

check_PROGRAMS = creation losses stalls

EXTRA_DIST = faults.list survive wrong-series
