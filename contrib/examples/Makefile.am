# `make check` builds the examples, and `make install` installs their sources.
AM_CPPFLAGS = $(MPI_CPPFLAGS)
AM_CFLAGS = $(WARNINGS)
LDADD = $(MPI_LIBS)

examplesdir = $(docdir)/examples
nobase_dist_examples_DATA = hash-table.c
check_PROGRAMS = hash-table

nobase_dist_examples_DATA += histogram.c
if HAVE_OSHMEM
check_PROGRAMS += histogram
histogram_LDADD = -loshmem $(MPI_LIBS)
endif

include $(srcdir)/multishift-cg/Makefile.inc
