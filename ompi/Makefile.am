include $(top_srcdir)/units.am
AM_CPPFLAGS = -I$(top_srcdir) $(OMPI_CPPFLAGS) $(PMIX_CFLAGS) $(HWLOC_CFLAGS) $(LIBEVENT_CFLAGS)
AM_CFLAGS = $(WARNINGS) $(BRANCH_ALIGNMENT) -pthread -fno-plt
AM_CXXFLAGS = $(WARNINGS) $(BRANCH_ALIGNMENT) -pthread -fno-semantic-interposition

# MPI's semantics in plain values. Tests link it without Open MPI.
noinst_LTLIBRARIES = librma.la
nodist_librma_la_SOURCES = unit-rma.cc
EXTRA_DIST = $(rma_unit) $(api_unit)
if !DEBUG
check_LTLIBRARIES = librma-debug.la
librma_debug_la_CPPFLAGS = -I$(top_srcdir) -DSLUICE_DEBUG
nodist_librma_debug_la_SOURCES = unit-rma.cc
endif

# The engine, which all components of a process share. It links no MPI. It is never unloaded: a
# datatype may be freed, and drop its layout, after Open MPI has closed the components.
lib_LTLIBRARIES = libsluice.la
libsluice_la_LDFLAGS = -avoid-version -Wl,-Bsymbolic-functions -Wl,-z,nodelete
libsluice_la_LIBADD = librma.la ../opal/libsystem.la ../opal/libengine.la
nodist_libsluice_la_SOURCES = unit-api.cc

include rma/Makefile.include
include mpi/Makefile.include

if HAVE_COMPONENTS
lib_LTLIBRARIES += libsluice-ompi.la
mca_LTLIBRARIES = mca_osc_sluice.la
endif

# What the components share of Open MPI, PMIx and hwloc.
libsluice_ompi_la_LDFLAGS = $(libsluice_la_LDFLAGS) '-Wl,-rpath,$$ORIGIN'
libsluice_ompi_la_LIBADD = libsluice.la $(MPI_LIBS) $(HWLOC_LIBS) $(PMIX_LIBS)
libsluice_ompi_la_SOURCES = \
  mca/common/sluice/common_sluice.h \
  mca/common/sluice/cpus.c \
  mca/common/sluice/cpus.h \
  mca/common/sluice/deaths.c \
  mca/common/sluice/deaths.h \
  mca/common/sluice/fit.c \
  mca/common/sluice/misspellings.c \
  mca/common/sluice/nearest_cpus.h \
  mca/common/sluice/parameters.c \
  mca/common/sluice/runtime.c \
  mca/common/sluice/version.h

# Only these libraries link a network's, so a job whose windows stay within hosts loads none.
if HAVE_UCX
lib_LTLIBRARIES += libsluice-ucx.la
endif
# Its constructor must run before UCX's: see opal/transport/ucx/memory_hooks.h.
libsluice_ucx_la_LDFLAGS = $(libsluice_la_LDFLAGS) -Wl,-z,initfirst
libsluice_ucx_la_LIBADD = ../opal/libucx.la libsluice.la
libsluice_ucx_la_SOURCES =
nodist_EXTRA_libsluice_ucx_la_SOURCES = linked-as.cc
if HAVE_LIBFABRIC
lib_LTLIBRARIES += libsluice-ofi.la
endif
libsluice_ofi_la_LDFLAGS = $(libsluice_la_LDFLAGS)
libsluice_ofi_la_LIBADD = ../opal/libofi.la libsluice.la
libsluice_ofi_la_SOURCES =
nodist_EXTRA_libsluice_ofi_la_SOURCES = linked-as.cc

mcadir = $(libdir)/openmpi
mca_osc_sluice_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
mca_osc_sluice_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete '-Wl,-rpath,$$ORIGIN/..'
mca_osc_sluice_la_LIBADD = libsluice-ompi.la libsluice.la $(MPI_LIBS)
mca_osc_sluice_la_SOURCES = \
  mca/osc/sluice/communication.c \
  mca/osc/sluice/component.c \
  mca/osc/sluice/creation_error.c \
  mca/osc/sluice/datatypes.c \
  mca/osc/sluice/hint_values.c \
  mca/osc/sluice/osc_sluice.h \
  mca/osc/sluice/request.c \
  mca/osc/sluice/selection.c \
  mca/osc/sluice/synchronization.c \
  mca/osc/sluice/window.c

# Open MPI would try to load libtool's archive as a component too.
install-data-hook:
	rm -f '$(DESTDIR)$(mcadir)/mca_osc_sluice.la'

uninstall-hook:
	rm -f '$(DESTDIR)$(mcadir)/mca_osc_sluice.so'

# Relinking the component needs the library in place, also under make -j.
install_component = install-mcaLTLIBRARIES
$(install_component): install-libLTLIBRARIES
