AM_CPPFLAGS = -I$(top_srcdir) $(GTEST_CFLAGS) $(UCX_CFLAGS) $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
AM_CXXFLAGS = $(WARNINGS) -pthread
LDADD = ../mpi/libsupport.la $(MPI_LIBS) -ldl -lm

check_PROGRAMS = float-traps selection
if HAVE_GTEST
check_PROGRAMS += choice
endif
choice_SOURCES = choice.cc
choice_LDADD = ../../opal/libengine.la $(GTEST_LIBS)

if HAVE_UCX
check_PROGRAMS += memory-hooks
check_LTLIBRARIES = old-ucx.la
if HAVE_GTEST
check_PROGRAMS += ucx
endif
endif
old_ucx_la_LDFLAGS = -module -avoid-version -rpath /nowhere
ucx_SOURCES = ucx.cc
ucx_LDADD = ../../opal/libucx.la ../../opal/libengine.la $(GTEST_LIBS)
ucx_LDFLAGS = -Wl,--wrap=ucp_init_version,--wrap=ucp_config_modify,--wrap=ucp_worker_create

EXTRA_DIST = beside preloading tools network.list
