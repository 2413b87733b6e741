AM_CPPFLAGS = $(MPI_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
LDADD = libgpu.la ../mpi/libsupport.la $(MPI_LIBS) -ldl

check_PROGRAMS = operations limits
limits_LDFLAGS = -export-dynamic

# Sluice tells the vendors apart by the names of their libraries.
check_LTLIBRARIES = libgpu.la libstandin.la libcuda.la libamdhip64.la libze_loader.la
libgpu_la_SOURCES = gpu.c gpu.h
libstandin_la_SOURCES = stand-in.c stand-in.h stand-in-apis.c
stand_in = -module -avoid-version -rpath /nowhere
libcuda_la_SOURCES =
libcuda_la_LIBADD = libstandin.la
libcuda_la_LDFLAGS = $(stand_in)
libamdhip64_la_SOURCES =
libamdhip64_la_LIBADD = libstandin.la
libamdhip64_la_LDFLAGS = $(stand_in)
libze_loader_la_SOURCES =
libze_loader_la_LIBADD = libstandin.la
libze_loader_la_LDFLAGS = $(stand_in)

EXTRA_DIST = gpu.list
