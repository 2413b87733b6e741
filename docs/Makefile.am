AM_CPPFLAGS = -I$(top_srcdir)
AM_CXXFLAGS = $(WARNINGS)

dist_doc_DATA = any-mpi.md architecture.md compatibility.md contributing.md fast-rma.md installing.md \
  openshmem.md performance.md reference.md reliability.md slurm.md switching.md tools.md \
  troubleshooting.md
chartsdir = $(docdir)/charts
dist_charts_DATA = charts/crowd-packets-by-ranks-four-hosts.svg \
  charts/crowd-time-by-ranks-four-hosts.svg charts/yardstick-two-hosts.svg

check_PROGRAMS = write-reference
write_reference_SOURCES = write-reference.cc
write_reference_LDADD = ../ompi/librma.la ../opal/libengine.la

.PHONY: reference
reference: write-reference$(EXEEXT)
	./write-reference >$(srcdir)/reference.md
