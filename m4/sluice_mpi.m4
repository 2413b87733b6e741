# SLUICE_MPI
# Finds the MPI to build for. Sets MPICC and the programs beside it, MPI_CPPFLAGS, MPI_LIBS, and
# OMPI_SERIES if it is Open MPI. `sluice_mpi_loads` is what ldd says of its libraries and components.
AC_DEFUN([SLUICE_MPI], [
  AC_ARG_VAR([MPICC], [the MPI's C compiler wrapper, in place of --with-mpi])
  AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=DIR], [the prefix of any MPI])])
  AC_ARG_WITH([ompi], [AS_HELP_STRING([--with-ompi=DIR],
    [the prefix of Open MPI 4.1, 5.0 or 6.0, for which the components must be built])])
  AS_CASE([$with_ompi:$with_mpi],
    [:|:yes], [sluice_path=$PATH sluice_names=mpicc],
    [:*], [sluice_path=$with_mpi/bin sluice_names=mpicc],
    [yes:*], [sluice_path=$PATH sluice_names="mpicc.openmpi mpicc"],
    [sluice_path=$with_ompi/bin sluice_names="mpicc.openmpi mpicc"])
  AS_IF([test -n "$MPICC" && test -z "$with_ompi$with_mpi"], [MPICC=`command -v "$MPICC"`],
    [MPICC=; AC_PATH_PROGS([MPICC], [$sluice_names], [], [$sluice_path])])

  AC_MSG_CHECKING([for the MPI's flags])
  sluice_shown=`"$MPICC" -show 2>/dev/null`
  for sluice_word in `echo "$sluice_shown" | tr -d '"'`; do
    sluice_value=`expr "x$sluice_word" : 'x..\(.*\)'`
    AS_CASE([$sluice_word],
      [-I*], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $sluice_value"],
      [-DMPI*], [MPI_CPPFLAGS="$MPI_CPPFLAGS $sluice_word"],
      [-L/usr/lib*|-l*], [MPI_LIBS="$MPI_LIBS $sluice_word"],
      [-L*], [MPI_LIBS="$MPI_LIBS $sluice_word -Wl,-rpath,$sluice_value"])
  done
  AC_MSG_RESULT([${MPI_LIBS:-none}])
  sluice_saved_flags=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS"
  AS_IF([test -n "$sluice_shown"],
    [AC_CHECK_DECL([MPI_Win_flush], [], [sluice_shown=], [#include <mpi.h>])])
  CPPFLAGS=$sluice_saved_flags
  AS_IF([test -z "$sluice_shown"],
    [SLUICE_MISSING([an MPI of version 3 or later], [libopenmpi-dev or libmpich-dev], [--with-mpi=DIR])])

  OMPI_SERIES=`"$MPICC" --showme:version 2>&1 | sed -n 's/.*Open MPI \([[0-9]]*\.[[0-9]]*\).*/\1/p'`
  dnl Debian has several MPIs in one folder, and tells them apart by a suffix.
  AS_IF([test -n "$OMPI_SERIES"], [sluice_suffix=openmpi], [sluice_suffix=mpich])
  sluice_path=${MPICC%/*}
  AC_PATH_PROGS([MPICXX], [mpicxx.$sluice_suffix mpicxx], [], [$sluice_path])
  AC_PATH_PROGS([MPIFC], [mpifort.$sluice_suffix mpifort], [], [$sluice_path])
  dnl The standard ABI has no Fortran library.
  AS_CASE([$MPI_CPPFLAGS], [*-DMPI_ABI*], [MPIFC=])
  AC_PATH_PROGS([MPIRUN], [mpirun.$sluice_suffix mpirun mpiexec], [], [$sluice_path])
  for sluice_dir in `echo "$sluice_shown" | tr -d '"' | tr ' ' '\n' | sed -n 's/^-L//p'`; do
    sluice_mpi_loads="$sluice_mpi_loads
`ldd "$sluice_dir"/libmpi.so "$sluice_dir"/libmpi_abi.so "$sluice_dir"/libmpich.so \
      "$sluice_dir"/openmpi*/mca_*ucx.so "$sluice_dir"/openmpi*/mca_pmix_*.so 2>/dev/null`"
  done
  AC_SUBST([OMPI_SERIES])
  AC_SUBST([MPI_CPPFLAGS])
  AC_SUBST([MPI_LIBS])
  AM_CONDITIONAL([HAVE_MPIFC], [test -n "$MPIFC" && "$MPIFC" --version >/dev/null 2>&1])
])
