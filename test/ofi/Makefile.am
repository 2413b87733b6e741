include $(top_srcdir)/units.am
AM_CPPFLAGS = -I$(top_srcdir) $(GTEST_CFLAGS) $(LIBFABRIC_CFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -Wno-unused-parameter -pthread
AM_CXXFLAGS = $(WARNINGS) -pthread

if HAVE_LIBFABRIC
check_LTLIBRARIES = libstrict-fi.la
if HAVE_GTEST
check_PROGRAMS = transport
endif
endif

# Without -rpath, libtool would make no shared library of it.
libstrict_fi_la_LDFLAGS = -module -shared -avoid-version -rpath $(abs_builddir)
libstrict_fi_la_LIBADD = $(LIBFABRIC_LIBS) -lm
libstrict_fi_la_SOURCES = strict/endpoint.c strict/provider.c strict/regions.c strict/strict.h

nodist_transport_SOURCES = unit-transport.cc
transport_unit = breaches.cc transport.cc
transport_LDADD = ../../opal/libofi.la ../../opal/libengine.la $(GTEST_LIBS)

EXTRA_DIST = $(transport_unit) ofi.list
