# The engine. The simulation links libengine.la alone; libsystem.la adds the C API, which
# loads each network's transport as part of a library of its own.
include $(top_srcdir)/units.am
AM_CPPFLAGS = -I$(top_srcdir) $(LIBEVENT_CFLAGS)
AM_CXXFLAGS = $(WARNINGS) $(BRANCH_ALIGNMENT) -pthread -fno-semantic-interposition

noinst_LTLIBRARIES = libreduce.la libengine.la libsystem.la

# At -O2, as packages are built, GCC would leave the kernels scalar.
libreduce_la_CXXFLAGS = $(AM_CXXFLAGS) -ftree-vectorize
nodist_libreduce_la_SOURCES = unit-reduce.cc
libengine_la_LIBADD = libreduce.la $(LIBEVENT_LIBS) -lpthread
nodist_libengine_la_SOURCES = unit-engine.cc unit-base.cc
libsystem_la_LIBADD = -ldl
nodist_libsystem_la_SOURCES = unit-system.cc

# The simulation always checks the engine's invariants.
if !DEBUG
check_LTLIBRARIES = libengine-debug.la
libengine_debug_la_CPPFLAGS = $(AM_CPPFLAGS) -DSLUICE_DEBUG
libengine_debug_la_CXXFLAGS = $(AM_CXXFLAGS)
libengine_debug_la_LIBADD = $(libengine_la_LIBADD)
nodist_libengine_debug_la_SOURCES = $(nodist_libengine_la_SOURCES)
endif

EXTRA_DIST = $(base_unit) $(reduce_unit) $(engine_unit) $(system_unit)

base_unit = \
  base/backoff.h \
  base/biased_lock.cc \
  base/biased_lock.h \
  base/causes.h \
  base/debug.h \
  base/failure.cc \
  base/failure.h \
  base/float_environment.h \
  base/runtime.h \
  base/limits.cc \
  base/limits.h \
  base/list.h \
  base/mutex.cc \
  base/mutex.h \
  base/news.h \
  base/progression.h \
  base/rank_table.h \
  base/settings.cc \
  base/settings.h \
  base/signals_blocked.h \
  base/typed_values.cc \
  base/typed_values.h \
  base/values.h \
  memory/apply_run.cc \
  memory/apply_run.h \
  memory/control.h \
  memory/cursor.cc \
  memory/cursor.h \
  memory/layout.cc \
  memory/layout.h \
  memory/local_socket.cc \
  memory/local_socket.h \
  memory/mapping.cc \
  memory/mapping.h \
  memory/pool.cc \
  memory/pool.h \
  memory/regions.cc \
  memory/regions.h \
  memory/registration.cc \
  memory/registration.h \
  memory/segment.cc \
  memory/segment.h \
  wire/format.h \
  wire/reader.cc \
  wire/reader.h \
  wire/sorted_batch.cc \
  wire/sorted_batch.h \
  wire/writer.cc \
  wire/writer.h \
  stats/call_sites.cc \
  stats/call_sites.h \
  stats/counters.h \
  stats/report.cc \
  stats/report.h \
  stats/reporter.cc \
  stats/reporter.h

reduce_unit = \
  reduce/element.h \
  reduce/kernels.cc \
  reduce/kernels.h \
  reduce/op_kind.h

engine_unit = \
  channel/barrier_rounds.h \
  channel/batcher.cc \
  channel/batcher.h \
  channel/buffer_pools.cc \
  channel/buffer_pools.h \
  channel/channel.cc \
  channel/channel.h \
  channel/channel_set.cc \
  channel/channel_set.h \
  channel/directory.cc \
  channel/directory.h \
  channel/epoch_rules.h \
  channel/inbox.cc \
  channel/inbox.h \
  channel/inquiry.cc \
  channel/inquiry.h \
  channel/loss.h \
  channel/outbox.cc \
  channel/outbox.h \
  channel/rdma.cc \
  channel/rdma.h \
  channel/relay.cc \
  channel/relay.h \
  channel/remote_keys.cc \
  channel/remote_keys.h \
  channel/requests.h \
  channel/sender.cc \
  channel/sender.h \
  channel/signals.cc \
  channel/signals.h \
  channel/transfers.cc \
  channel/transfers.h \
  channel/window_state.h \
  channel/work_queues.h \
  channel/worker.cc \
  channel/worker.h \
  channel/worker_context.h \
  engine/addresses.cc \
  engine/addresses.h \
  engine/agreement.h \
  engine/barrier.cc \
  engine/barrier.h \
  engine/batching.cc \
  engine/batching.h \
  engine/cached_reads.cc \
  engine/cached_reads.h \
  engine/collectives.h \
  engine/completion.cc \
  engine/completion.h \
  engine/creation.cc \
  engine/creation.h \
  engine/fast_path.h \
  engine/issue.cc \
  engine/issue.h \
  engine/load_store.cc \
  engine/load_store.h \
  engine/lone.cc \
  engine/lone.h \
  engine/lost_peers.cc \
  engine/lost_peers.h \
  engine/native_atomics.cc \
  engine/native_atomics.h \
  engine/host_memory.cc \
  engine/host_memory.h \
  engine/host_sharing.cc \
  engine/host_sharing.h \
  engine/one_sided.cc \
  engine/one_sided.h \
  engine/operation.h \
  engine/ordering.h \
  engine/path.h \
  engine/pieces.cc \
  engine/pieces.h \
  engine/process.cc \
  engine/process.h \
  engine/routing.cc \
  engine/routing.h \
  engine/stall.cc \
  engine/stall.h \
  engine/streams.cc \
  engine/streams.h \
  engine/target.h \
  engine/targets.cc \
  engine/targets.h \
  engine/wait.cc \
  engine/wait.h \
  engine/window.cc \
  engine/window.h \
  engine/window_group.cc \
  engine/window_group.h \
  engine/window_list.cc \
  engine/window_list.h \
  engine/worker_pool.cc \
  engine/worker_pool.h

system_unit = \
  api/c_api.h \
  api/news.cc \
  api/news.h \
  api/runtime.cc \
  api/runtime.h \
  api/tables.cc

include cache/Makefile.include
include network/Makefile.include
include progress/Makefile.include
include transport/Makefile.include
include transport/ofi/Makefile.include
include transport/ucx/Makefile.include
include device/Makefile.include
