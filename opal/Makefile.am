# The engine. The simulation links libengine.la alone; libsystem.la adds the door for C, which
# loads libucx.la as part of a library of its own.
AM_CPPFLAGS = -I$(top_srcdir) $(UCX_CFLAGS) $(LIBEVENT_CFLAGS)
AM_CXXFLAGS = $(WARNINGS) $(BRANCH_ALIGNMENT) -pthread -fno-semantic-interposition

noinst_LTLIBRARIES = libengine.la libsystem.la libucx.la

libengine_la_LIBADD = $(LIBEVENT_LIBS) -lpthread
libengine_la_SOURCES = \
  base/biased_lock.cc \
  base/biased_lock.h \
  base/causes.h \
  base/failure.cc \
  base/failure.h \
  base/host.h \
  base/limits.cc \
  base/limits.h \
  base/list.h \
  base/mutex.cc \
  base/mutex.h \
  base/progression.h \
  base/rank_table.h \
  base/settings.cc \
  base/settings.h \
  base/values.h \
  reduce/effect.h \
  reduce/element.h \
  reduce/kernels.cc \
  reduce/kernels.h \
  memory/apply_run.cc \
  memory/apply_run.h \
  memory/control.h \
  memory/cursor.cc \
  memory/cursor.h \
  memory/layout.cc \
  memory/layout.h \
  memory/lock_word.h \
  memory/mapping.cc \
  memory/mapping.h \
  memory/mode_word.h \
  memory/pool.cc \
  memory/pool.h \
  memory/regions.cc \
  memory/regions.h \
  memory/registration.h \
  memory/segment.cc \
  memory/segment.h \
  wire/format.h \
  wire/reader.cc \
  wire/reader.h \
  wire/writer.cc \
  wire/writer.h \
  fabric/fabric.h \
  fabric/single_copy.cc \
  fabric/single_copy.h \
  stats/counters.h \
  stats/report.cc \
  stats/report.h \
  channel/channel.cc \
  channel/channel.h \
  channel/channel_set.cc \
  channel/channel_set.h \
  channel/courier.cc \
  channel/courier.h \
  channel/depot.cc \
  channel/depot.h \
  channel/directory.cc \
  channel/directory.h \
  channel/exposure.h \
  channel/inbox.cc \
  channel/inbox.h \
  channel/lock_tree.cc \
  channel/lock_tree.h \
  channel/loss.h \
  channel/outbox.cc \
  channel/outbox.h \
  channel/signals.cc \
  channel/signals.h \
  channel/station.h \
  channel/transfers.cc \
  channel/transfers.h \
  channel/worker.cc \
  channel/worker.h \
  progress/assist.cc \
  progress/assist.h \
  progress/heartbeat.cc \
  progress/heartbeat.h \
  progress/placement.cc \
  progress/placement.h \
  engine/batch_sizes.cc \
  engine/batch_sizes.h \
  engine/batching.cc \
  engine/batching.h \
  engine/completion.cc \
  engine/completion.h \
  engine/creation.cc \
  engine/creation.h \
  engine/direct.cc \
  engine/direct.h \
  engine/issue.cc \
  engine/issue.h \
  engine/lost_peers.cc \
  engine/lost_peers.h \
  engine/native_atomics.cc \
  engine/native_atomics.h \
  engine/neighbourhood.cc \
  engine/neighbourhood.h \
  engine/operation.h \
  engine/pieces.cc \
  engine/pieces.h \
  engine/process.cc \
  engine/process.h \
  engine/rdma.cc \
  engine/rdma.h \
  engine/roster.cc \
  engine/roster.h \
  engine/stall.cc \
  engine/stall.h \
  engine/target.h \
  engine/wait.cc \
  engine/wait.h \
  engine/window.cc \
  engine/window.h

libucx_la_LIBADD = $(UCX_LIBS)
libucx_la_SOURCES = \
  fabric/link_watch.cc \
  fabric/link_watch.h \
  fabric/mailbox.cc \
  fabric/mailbox.h \
  fabric/ucx_endpoint.cc \
  fabric/ucx_endpoint.h \
  fabric/ucx_fabric.cc \
  fabric/ucx_fabric.h \
  fabric/ucx_handles.h \
  fabric/ucx_log.cc \
  fabric/ucx_log.h \
  fabric/ucx_pinning.cc \
  fabric/ucx_pinning.h \
  fabric/ucx_port.cc \
  fabric/ucx_port.h \
  fabric/ucx_version.h

libsystem_la_LIBADD = -ldl
libsystem_la_SOURCES = \
  fabric/ucx_loader.cc \
  fabric/ucx_loader.h \
  door/door.h \
  door/runtime.cc \
  door/runtime.h \
  door/tables.cc
