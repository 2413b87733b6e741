include $(top_srcdir)/units.am
AM_CPPFLAGS = -I$(top_srcdir) $(GTEST_CFLAGS) $(HWLOC_CFLAGS)
AM_CXXFLAGS = $(WARNINGS) -pthread
LDADD = ../../ompi/librma.la ../../opal/libengine.la $(GTEST_LIBS)

if HAVE_GTEST
check_PROGRAMS = transports layers threads
endif
nodist_transports_SOURCES = unit-transports.cc
transports_unit = nearest_cpus.cc ring.cc shm.cc shm_host.h transport_suite.h
transports_LDADD = $(LDADD) $(HWLOC_LIBS)
nodist_layers_SOURCES = unit-layers.cc
layers_unit = base.cc heartbeat.cc invariants.cc lock_word.cc memory.cc path.cc \
  reduce.cc rma.cc support.h wire.cc
layers_LDFLAGS = -Wl,--wrap=timerfd_settime
nodist_threads_SOURCES = unit-threads.cc
threads_unit = batch_sizes.cc cells.h keys.cc launcher.cc memory_transport.h one_host.cc \
  threaded_job.h threads.cc

EXTRA_DIST = $(transports_unit) $(layers_unit) $(threads_unit) engine-links vector-kernels unit.list
