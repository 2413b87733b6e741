AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS)

check_PROGRAMS = turns waiters
turns_SOURCES = turns.c epochs.h
waiters_SOURCES = waiters.c epochs.h

EXTRA_DIST = locks.list
