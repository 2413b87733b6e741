SUBDIRS = bench examples sluice

EXTRA_DIST = spack build count-packets demo in-debian13 install-packages lint on-hosts on-verbs packaging

# In EXTRA_DIST, make would take this script for the target of the same name.
dist-hook:
	cp -p $(srcdir)/check $(distdir)/

moduledir = $(datadir)/modulefiles/sluice

if !HAVE_COMPONENTS
without_components = -e '/_MCA_\|^\#.*Open MPI/d'
endif

# Written at install time, because `make install prefix=...` may still move the folders.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(moduledir)' '$(DESTDIR)$(libdir)/openmpi/empty'
	series='$(OMPI_SERIES)' && mpi=$${series:+Open MPI $$series} && \
	sed -e 's|@VERSION[@]|$(PACKAGE_VERSION)|' -e 's|@mpirun[@]|$(MPIRUN)|' \
	    -e 's|@bindir[@]|$(bindir)|' -e 's|@libdir[@]|$(libdir)|' -e 's|@mandir[@]|$(mandir)|' \
	    -e "s|@mpi[@]|$${mpi:-the MPI}|" $(without_components) $(srcdir)/packaging/modulefile.in \
	    >'$(DESTDIR)$(moduledir)/$(PACKAGE_VERSION)'

uninstall-local:
	rm -f '$(DESTDIR)$(moduledir)/$(PACKAGE_VERSION)'
