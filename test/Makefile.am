# `make check` only builds the test programs. test/run runs them, against an installed Sluice.
SUBDIRS = mpi faults preload verbs unit sim fuzz shmem locks gpu shm network ofi cache

EXTRA_DIST = run runner aarch64 docs examples model tools \
  install/install.list install/common.sh install/debian-package install/distcheck \
  install/git-clone install/tarball-and-module

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
