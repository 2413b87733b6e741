AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS)

check_PROGRAMS = beside-mpi mpi4 news sessions start-and-end types waits
check_LTLIBRARIES = profiler.la
profiler_la_LIBADD = $(MPI_LIBS)
profiler_la_LDFLAGS = -module -avoid-version -rpath /nowhere

if HAVE_MPIFC
check_DATA = bindings spellings
spellings: spellings.F90
	$(AM_V_GEN)$(MPIFC) -w -fsecond-underscore $(srcdir)/spellings.F90 -o $@
bindings: bindings.F90 from-fortran.c
	$(AM_V_GEN)$(CC) $(MPI_CPPFLAGS) -c $(srcdir)/from-fortran.c && \
	  $(MPIFC) -w $(srcdir)/bindings.F90 from-fortran.o -o $@
endif

CLEANFILES = bindings spellings *.mod
EXTRA_DIST = bindings.F90 extension.c from-fortran.c preload.list \
  spellings.F90 test_names.py test_setups.py
