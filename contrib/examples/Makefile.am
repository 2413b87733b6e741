# `make check` builds the examples, and `make install` installs their sources.
AM_CPPFLAGS = $(MPI_CPPFLAGS)
AM_CFLAGS = $(WARNINGS)
LDADD = $(MPI_LIBS)

examplesdir = $(docdir)/examples
nobase_dist_examples_DATA = hash-table.c
check_PROGRAMS = hash-table

include $(srcdir)/multishift-cg/Makefile.inc
