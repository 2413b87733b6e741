AM_CPPFLAGS = -I$(top_srcdir) $(GTEST_CFLAGS) $(HWLOC_CFLAGS)
AM_CXXFLAGS = $(WARNINGS) -pthread
LDADD = ../../ompi/librma.la ../../opal/libengine.la $(GTEST_LIBS)

if HAVE_GTEST
check_PROGRAMS = layers threads
endif
layers_SOURCES = base.cc memory.cc reduce.cc rma.cc support.h wire.cc
threads_SOURCES = memory_fabric.h threaded_job.h threads.cc

EXTRA_DIST = unit.list
