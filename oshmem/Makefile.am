include $(top_srcdir)/units.am
AM_CPPFLAGS = -I$(top_srcdir) -I$(srcdir)/stand-ins $(OMPI_CPPFLAGS) $(PMIX_CFLAGS) \
  $(HWLOC_CFLAGS) $(LIBEVENT_CFLAGS)
AM_CFLAGS = $(WARNINGS) $(BRANCH_ALIGNMENT) -pthread -fno-plt
AM_CXXFLAGS = $(WARNINGS) $(BRANCH_ALIGNMENT) -pthread -fno-semantic-interposition
# Never unloaded: a job may end without shmem_finalize.
AM_LDFLAGS = -module -avoid-version -Wl,-Bsymbolic-functions -Wl,-z,nodelete \
  '-Wl,-rpath,$$ORIGIN/..'

noinst_HEADERS = \
  mca/common/sluice/team.h \
  mca/common/sluice/version.h \
  shmem/team_queries.h \
  stand-ins/ompi/include/mpi.h \
  stand-ins/oshmem/include/shmem.h

mcadir = $(libdir)/openmpi
if HAVE_OSHMEM
mca_LTLIBRARIES = mca_spml_sluice.la mca_atomic_sluice.la
lib_LTLIBRARIES = libsluice-shmem.la
BUILT_SOURCES = news-calls.h
endif

libsluice_shmem_la_CPPFLAGS = -I$(top_srcdir) -I$(top_builddir) -D_GNU_SOURCE
libsluice_shmem_la_LDFLAGS = -avoid-version -Wl,-Bsymbolic-functions
libsluice_shmem_la_LIBADD = -ldl
libsluice_shmem_la_SOURCES = shmem/news.c shmem/news.h shmem/preload.c

# The calls of this OpenSHMEM that can bring news.
CLEANFILES += news-calls.h
news-calls.h: shmem/list-news Makefile
	$(AM_V_GEN)for folder in `$(MPICC) --showme:libdirs`; do \
	  $(NM) --dynamic --defined-only "$$folder/liboshmem.so" 2>/dev/null && break; \
	done | $(srcdir)/shmem/list-news >$@.new && mv $@.new $@

mca_spml_sluice_la_LIBADD = ../ompi/libsluice-ompi.la ../ompi/libsluice.la -loshmem $(MPI_LIBS)
nodist_mca_spml_sluice_la_SOURCES = unit-symmetric.cc
EXTRA_DIST = $(symmetric_unit) shmem/list-news
symmetric_unit = \
  symmetric/c_api.cc \
  symmetric/c_api.h \
  symmetric/space.cc \
  symmetric/space.h \
  symmetric/static_data.cc \
  symmetric/static_data.h \
  symmetric/watch.cc \
  symmetric/watch.h
mca_spml_sluice_la_SOURCES = \
  mca/spml/sluice/collectives.c \
  mca/spml/sluice/communication.c \
  mca/spml/sluice/component.c \
  mca/spml/sluice/memory.c \
  mca/spml/sluice/spml_sluice.h \
  mca/spml/sluice/teams.c \
  mca/spml/sluice/waits.c

mca_atomic_sluice_la_LIBADD = -loshmem $(MPI_LIBS)
mca_atomic_sluice_la_SOURCES = mca/atomic/sluice/component.c

# Open MPI would try to load libtool's archives as components too.
install-data-hook:
	rm -f '$(DESTDIR)$(mcadir)'/mca_spml_sluice.la '$(DESTDIR)$(mcadir)'/mca_atomic_sluice.la

uninstall-hook:
	rm -f '$(DESTDIR)$(mcadir)'/mca_spml_sluice.so '$(DESTDIR)$(mcadir)'/mca_atomic_sluice.so
