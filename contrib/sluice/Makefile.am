bin_SCRIPTS = sluice
dist_man1_MANS = sluice.1
EXTRA_DIST = sluice.in
CLEANFILES = sluice

AM_CPPFLAGS = $(MPI_CPPFLAGS)
AM_CFLAGS = $(WARNINGS)
LDADD = $(MPI_LIBS) -ldl
pkglibexec_PROGRAMS = sluice-probe sluice-verify
sluice_probe_SOURCES = probe.c job.h
sluice_verify_SOURCES = verify.c job.h

nobase_dist_pkgdata_DATA = \
	sluice_cli/__init__.py \
	sluice_cli/errors.py \
	sluice_cli/installation.py \
	sluice_cli/launcher.py \
	sluice_cli/main.py \
	sluice_cli/parameters.py \
	sluice_cli/preload.py \
	sluice_cli/read_cache.py \
	sluice_cli/run.py \
	sluice_cli/text.py \
	sluice_cli/doctor/__init__.py \
	sluice_cli/doctor/checks.py \
	sluice_cli/doctor/command.py \
	sluice_cli/doctor/facts.py \
	sluice_cli/doctor/host-facts.sh \
	sluice_cli/report/__init__.py \
	sluice_cli/report/advice.py \
	sluice_cli/report/cache.py \
	sluice_cli/report/charts.py \
	sluice_cli/report/command.py \
	sluice_cli/report/files.py \
	sluice_cli/report/job.py \
	sluice_cli/report/page.css \
	sluice_cli/report/page.py \
	sluice_cli/report/sites.py \
	sluice_cli/report/summary.py \
	sluice_cli/report/symbols.py \
	sluice_cli/tune/__init__.py \
	sluice_cli/tune/command.py \
	sluice_cli/tune/sweep.py \
	sluice_cli/tune/verdict.py \
	sluice_cli/verify/__init__.py \
	sluice_cli/verify/command.py \
	sluice_cli/verify/runs.py \
	sluice_cli/verify/table.py

if HAVE_COMPONENTS
has_components = yes
endif

from_bindir = realpath --canonicalize-missing --no-symlinks --relative-to='$(bindir)'

sluice: sluice.in Makefile
	$(AM_V_GEN)sed -e 's|[@]version@|$(PACKAGE_VERSION)|' \
	  -e 's|[@]ompi_series@|$(OMPI_SERIES)|' \
	  -e 's|[@]has_components@|$(has_components)|' \
	  -e 's|[@]mpirun@|$(MPIRUN)|' \
	  -e "s|[@]to_package@|$$($(from_bindir) '$(pkgdatadir)')|" \
	  -e "s|[@]to_components@|$$($(from_bindir) '$(libdir)/openmpi')|" \
	  -e "s|[@]to_probe@|$$($(from_bindir) '$(pkglibexecdir)/sluice-probe')|" \
	  $(srcdir)/sluice.in >$@
