# `compare` builds these programs itself, once for each MPI. `make check` builds them with warnings.
AM_CPPFLAGS = $(MPI_CPPFLAGS)
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = $(MPI_LIBS)

check_PROGRAMS = blocking-reads crowd first-window idle polling sweep yardstick
noinst_HEADERS = harness.h packets.h ring.h served.h

if HAVE_OSHMEM
check_PROGRAMS += shmem-yardstick
shmem_yardstick_LDADD = -loshmem $(MPI_LIBS)
endif

EXTRA_DIST = compare nwchem/ethanol-mp2.nw nwchem/water-b3lyp.nw nwchem/water-ccsdt.nw \
  sluice_bench/__init__.py sluice_bench/charts.py sluice_bench/command.py \
  sluice_bench/contenders.py sluice_bench/crowd.py \
  sluice_bench/launch.py sluice_bench/model.py \
  sluice_bench/results.py sluice_bench/sections.py sluice_bench/svg.py sluice_bench/text.py
