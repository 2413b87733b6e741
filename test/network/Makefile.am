AM_CPPFLAGS = -I$(top_srcdir) $(GTEST_CFLAGS) $(UCX_CFLAGS)
AM_CXXFLAGS = $(WARNINGS) -pthread

check_PROGRAMS =
if HAVE_GTEST
if HAVE_UCX
check_PROGRAMS += ucx
endif
endif
ucx_SOURCES = ucx.cc
ucx_LDADD = ../../opal/libucx.la ../../opal/libengine.la $(GTEST_LIBS)
ucx_LDFLAGS = -Wl,--wrap=ucp_init_version,--wrap=ucp_config_modify,--wrap=ucp_worker_create

EXTRA_DIST = network.list
