# The fuzz targets, built to replay their corpora. The script `fuzz` builds them with libFuzzer.
AM_CPPFLAGS = -I$(top_srcdir)
AM_CXXFLAGS = $(WARNINGS) -pthread
LDADD = ../../opal/libengine.la

check_PROGRAMS = replay-batch replay-layout replay-messages
replay_batch_SOURCES = batch.cc replay.cc target.h
replay_layout_SOURCES = layout.cc replay.cc target.h
replay_messages_SOURCES = messages.cc replay.cc target.h

EXTRA_DIST = corpus fuzz fuzz.list
