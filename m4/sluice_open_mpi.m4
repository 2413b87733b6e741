# SLUICE_OPEN_MPI
# Finds what Open MPI's components need. Without it they are left out, and `sluice_no_components`
# says why, unless an option has asked for them. Sets OMPI_CPPFLAGS.
AC_DEFUN([SLUICE_OPEN_MPI], [
  AC_REQUIRE([PKG_PROG_PKG_CONFIG])
  AC_ARG_WITH([ompi-source], [AS_HELP_STRING([--with-ompi-source=DIR],
    [Open MPI's source tree, for the components, if it did not install its internal headers])])
  sluice_missing_before=$sluice_missing
  sluice_missing=
  sluice_have_oshmem=no
  AS_CASE([$OMPI_SERIES], [4.1|5.0|6.0], [
    SLUICE_LIBRARY([HWLOC], [hwloc], [hwloc >= 2.0], [hwloc 2.0 or later], [libhwloc-dev], [libhwloc], [shared])
    SLUICE_LIBRARY([PMIX], [pmix], [pmix >= 2.2], [PMIx 2.2 or later], [libpmix-dev], [libpmix], [shared])
    _SLUICE_OPEN_MPI_HEADERS],
    [SLUICE_MISSING([Open MPI 4.1, 5.0 or 6.0], [libopenmpi-dev], [--with-ompi=DIR])])
  sluice_no_components=$sluice_missing
  AS_IF([test -z "$with_ompi$with_ompi_source"], [sluice_missing=])
  sluice_missing=$sluice_missing_before$sluice_missing
  AC_SUBST([OMPI_CPPFLAGS])
  AM_CONDITIONAL([HAVE_COMPONENTS], [test -z "$sluice_no_components"])
  AM_CONDITIONAL([HAVE_OSHMEM], [test -z "$sluice_no_components" && test $sluice_have_oshmem = yes])
])

AC_DEFUN([_SLUICE_OPEN_MPI_HEADERS], [
  dnl What is installed comes first: it was generated for this very installation.
  OMPI_CPPFLAGS=$MPI_CPPFLAGS
  for sluice_dir in `"$MPICC" --showme:incdirs`; do
    for sluice_inner in "$sluice_dir/openmpi" "$sluice_dir/openshmem"; do
      AS_IF([test -d "$sluice_inner"], [OMPI_CPPFLAGS="$OMPI_CPPFLAGS -isystem $sluice_inner"])
    done
  done
  AS_IF([test -n "$with_ompi_source" && test "$with_ompi_source" != no], [
    with_ompi_source=`cd "$with_ompi_source" 2>/dev/null && pwd`
    AS_IF([test ! -f "$with_ompi_source/ompi/mca/osc/osc.h"],
      [AC_MSG_ERROR([--with-ompi-source does not name a source tree of Open MPI])])
    for sluice_dir in . opal/include ompi/include orte/include oshmem/include; do
      OMPI_CPPFLAGS="$OMPI_CPPFLAGS -isystem $with_ompi_source/$sluice_dir"
    done])

  sluice_saved_flags=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $OMPI_CPPFLAGS $PMIX_CFLAGS $HWLOC_CFLAGS $LIBEVENT_CFLAGS"
  AC_CHECK_HEADER([ompi/win/win.h], [],
    [SLUICE_MISSING([Open MPI's internal headers], [libopenmpi-dev], [--with-ompi-source=DIR])],
    [#include "ompi_config.h"])
  CPPFLAGS="$CPPFLAGS -I$srcdir/oshmem/stand-ins"
  AC_PATH_PROG([OSHCC], [oshcc], [], [${MPICC%/*}])
  AS_IF([test -n "$OSHCC"], [AC_CHECK_HEADER([oshmem/mca/spml/spml.h], [sluice_have_oshmem=yes], [],
    [#include "oshmem_config.h"])])
  CPPFLAGS=$sluice_saved_flags
])
