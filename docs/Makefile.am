AM_CPPFLAGS = -I$(top_srcdir)
AM_CXXFLAGS = $(WARNINGS)

dist_doc_DATA = architecture.md behaviour.md contributing.md faster.md installing.md performance.md \
  reference.md troubleshooting.md trying.md
chartsdir = $(docdir)/charts
dist_charts_DATA = charts/crowd-packets-by-ranks-four-hosts.svg \
  charts/crowd-time-by-ranks-four-hosts.svg charts/yardstick-two-hosts.svg

check_PROGRAMS = write-reference
write_reference_SOURCES = write-reference.cc
write_reference_LDADD = ../ompi/librma.la ../opal/libengine.la

.PHONY: reference
reference: write-reference$(EXEEXT)
	./write-reference >$(srcdir)/reference.md
