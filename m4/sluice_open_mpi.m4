# SLUICE_OPEN_MPI
# Finds the Open MPI to build for, and its internal headers. Sets MPICC and the other wrappers,
# MPI_CPPFLAGS and MPI_LIBS (for programs), OMPI_CPPFLAGS (for the shims) and OMPI_SERIES.
AC_DEFUN([SLUICE_OPEN_MPI], [
  AC_REQUIRE([PKG_PROG_PKG_CONFIG])
  AC_ARG_WITH([ompi], [AS_HELP_STRING([--with-ompi=DIR], [the prefix of Open MPI 4.1 or 5.0])])
  AC_ARG_WITH([ompi-source], [AS_HELP_STRING([--with-ompi-source=DIR],
    [that Open MPI's source tree, if it did not install its internal headers])])
  AS_CASE([$with_ompi], [''|yes], [sluice_path=$PATH], [sluice_path=$with_ompi/bin])
  AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc], [], [$sluice_path])
  AC_PATH_PROGS([MPICXX], [mpicxx.openmpi mpicxx], [], [$sluice_path])
  AC_PATH_PROGS([MPIFC], [mpifort.openmpi mpifort], [], [$sluice_path])
  AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [], [$sluice_path])
  AC_PATH_PROG([OSHCC], [oshcc], [], [$sluice_path])

  AC_MSG_CHECKING([for the series of Open MPI])
  OMPI_SERIES=`"$MPICC" --showme:version 2>&1 | sed -n 's/.*Open MPI \([[0-9]]*\.[[0-9]]*\).*/\1/p'`
  AC_MSG_RESULT([${OMPI_SERIES:-none}])
  sluice_have_oshmem=no
  AS_CASE([$OMPI_SERIES], [4.1|5.0], [_SLUICE_OPEN_MPI_HEADERS],
    [SLUICE_MISSING([Open MPI 4.1 or 5.0], [libopenmpi-dev], [--with-ompi=DIR])])
  AC_SUBST([OMPI_SERIES])
  AC_SUBST([MPI_CPPFLAGS])
  AC_SUBST([MPI_LIBS])
  AC_SUBST([OMPI_CPPFLAGS])
  AM_CONDITIONAL([HAVE_OSHMEM], [test $sluice_have_oshmem = yes])
  AM_CONDITIONAL([HAVE_MPIFC], [test -n "$MPIFC" && "$MPIFC" --version >/dev/null 2>&1])
])

AC_DEFUN([_SLUICE_OPEN_MPI_HEADERS], [
  for sluice_dir in `"$MPICC" --showme:incdirs`; do
    MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $sluice_dir"
    for sluice_inner in "$sluice_dir/openmpi" "$sluice_dir/openshmem"; do
      AS_IF([test -d "$sluice_inner"], [OMPI_CPPFLAGS="$OMPI_CPPFLAGS -isystem $sluice_inner"])
    done
  done
  for sluice_dir in `"$MPICC" --showme:libdirs`; do
    MPI_LIBS="$MPI_LIBS -L$sluice_dir"
  done
  MPI_LIBS="$MPI_LIBS -lmpi"
  dnl What is installed comes first: it was generated for this very installation.
  OMPI_CPPFLAGS="$MPI_CPPFLAGS $OMPI_CPPFLAGS"
  AS_IF([test -n "$with_ompi_source" && test "$with_ompi_source" != no], [
    with_ompi_source=`cd "$with_ompi_source" 2>/dev/null && pwd`
    AS_IF([test ! -f "$with_ompi_source/ompi/mca/osc/osc.h"],
      [AC_MSG_ERROR([--with-ompi-source does not name a source tree of Open MPI])])
    for sluice_dir in . opal/include ompi/include orte/include oshmem/include; do
      OMPI_CPPFLAGS="$OMPI_CPPFLAGS -isystem $with_ompi_source/$sluice_dir"
    done])

  sluice_saved_flags=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $OMPI_CPPFLAGS `$PKG_CONFIG --cflags pmix hwloc libevent_core 2>/dev/null`"
  AC_CHECK_HEADER([ompi/win/win.h], [],
    [SLUICE_MISSING([Open MPI's internal headers], [libopenmpi-dev], [--with-ompi-source=DIR])],
    [#include "ompi_config.h"])
  CPPFLAGS="$CPPFLAGS -I$srcdir/oshmem/stand-ins"
  AS_IF([test -n "$OSHCC"], [AC_CHECK_HEADER([oshmem/mca/spml/spml.h], [sluice_have_oshmem=yes], [],
    [#include "oshmem_config.h"])])
  CPPFLAGS=$sluice_saved_flags
])
