AM_CPPFLAGS = -I$(top_srcdir) $(MPI_CPPFLAGS) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -D_GNU_SOURCE
AM_CFLAGS = $(WARNINGS) -pthread
AM_CXXFLAGS = $(WARNINGS) -pthread
LDADD = libsupport.la $(MPI_LIBS)

check_LTLIBRARIES = libsupport.la
libsupport_la_SOURCES = support/check.c support/check.h support/mpi_op.h support/observe.c \
  support/observe.h support/scenario.c support/scenario.h support/served.c support/window.c \
  support/window.h

# Each program is one C file of its name, but for the last two.
check_PROGRAMS = cases/accumulate-flood cases/accumulate-offset-origin-type \
  cases/attributes-in-delete-callback \
  cases/displacement-beyond-4gib cases/dynamic-many-regions cases/error-out-of-range \
  cases/error-outside-epoch cases/exclusive-and-shared-locks cases/many-outstanding-operations \
  cases/maxloc-padded-pairs cases/narrow-integer-atomics cases/poll-own-window \
  cases/pscw-empty-groups cases/shared-window-query cases/swap-spinlock cases/target-outside-mpi \
  cases/thousand-windows cases/threads-share-one-epoch cases/window-churn \
  cases/window-info-hints assist atomicity bounds bulk by-host counters datatypes dynamic epochs hints \
  huge lenient misuse on-host protection requests selection spawn thread-level zero-copy \
  threads windows model reductions
assist_LDADD = $(LDADD) -lm
model_SOURCES = model.cc
reductions_SOURCES = reductions.cc

EXTRA_DIST = launches cases.list matrix.list runtime.list semantics.list
