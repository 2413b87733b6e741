include $(top_srcdir)/units.am
AM_CXXFLAGS = $(WARNINGS) -pthread
if DEBUG
AM_CPPFLAGS = -I$(top_srcdir)
LDADD = libsim.la ../../ompi/librma.la ../../opal/libengine.la
else
AM_CPPFLAGS = -I$(top_srcdir) -DSLUICE_DEBUG
LDADD = libsim.la ../../ompi/librma-debug.la ../../opal/libengine-debug.la
endif

check_LTLIBRARIES = libsim.la
libsim_la_LDFLAGS = -static
nodist_libsim_la_SOURCES = unit-sim.cc
sim_unit = billing.h cells.h conditions.cc conditions.h fiber.cc fiber.h holders.h job.cc \
  job.h ledger.h network.cc network.h scheduler.cc scheduler.h verdict.h

check_PROGRAMS = simulate scale hosts
nodist_simulate_SOURCES = unit-programs.cc
programs_unit = cached_reads.cc cached_reads.h guarded.h locks.cc locks.h plain_locks.h \
  random_programs.cc random_programs.h routing.cc routing.h \
  scenarios.cc scenarios.h shmem_fence.cc shmem_fence.h simulate.cc
# The component that has it is not always built.
simulate_SOURCES = space.cc
scale_SOURCES = scale.cc heap.cc heap.h
hosts_SOURCES = hosts.cc heap.cc heap.h

EXTRA_DIST = $(sim_unit) $(programs_unit) replay sim.list
