# shellcheck shell=bash
# What the install tests share. Each runs in an empty folder outside the checkout.
set -euo pipefail

# The installation under test must be the only way to find Sluice.
unset OMPI_MCA_mca_base_component_path
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS
# These tests are about files and paths, so they compile as quickly as they can.
export CFLAGS=-O0 CXXFLAGS=-O0

make_tarball() { # leaves sluice.tar.gz
  make -s -C "$SLUICE_BUILD" dist distdir=sluice-install-test-$$ >/dev/null
  mv "$SLUICE_BUILD/sluice-install-test-$$.tar.gz" sluice.tar.gz
}

run_example() { # run_example PREFIX LAUNCHER...: builds the installed example and runs it on Sluice
  mpicc -O1 "$1/share/doc/sluice/examples/hash-table.c" -o hash-table
  UCX_NET_DEVICES=lo "${@:2}" -np 2 --oversubscribe --mca btl self,vader \
    ./hash-table --require-sluice 2000 | grep -x ok
}
