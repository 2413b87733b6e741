AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS)

check_PROGRAMS = creation losses messages stalls surroundings
if HAVE_COMPONENTS
check_PROGRAMS += other-structs
endif
creation_LDFLAGS = -export-dynamic
other_structs_CPPFLAGS = $(OMPI_CPPFLAGS) -D_GNU_SOURCE

EXTRA_DIST = faults.list survive wrong-series
