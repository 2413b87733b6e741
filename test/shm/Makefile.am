AM_CPPFLAGS = -I$(top_srcdir) $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS)

check_PROGRAMS = mailboxes

EXTRA_DIST = shm.list
