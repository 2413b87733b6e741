m4_define([sluice_major], [1])
m4_define([sluice_minor], [2])
m4_define([sluice_release], [0])
AC_INIT([Sluice], [sluice_major.sluice_minor.sluice_release], [], [sluice])
AC_CONFIG_AUX_DIR([config])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([sluice_config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar no-define -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_SUBST([SLUICE_MAJOR], [sluice_major])
AC_SUBST([SLUICE_MINOR], [sluice_minor])
AC_SUBST([SLUICE_RELEASE], [sluice_release])

: "${CFLAGS=-O2 -g1}"
: "${CXXFLAGS=-O3 -g1}"
AC_PROG_CC
AC_PROG_CXX
CXX="$CXX -std=gnu++20"
AM_PROG_AR
LT_INIT([disable-static])
AC_SUBST([WARNINGS], ["-Wall -Wextra"])

AC_LANG_PUSH([C++])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <span>]], [[enum class E { a }; using enum E;]])], [],
  [SLUICE_MISSING([a C++20 compiler], [g++], [CXX=COMPILER])])
AC_LANG_POP([C++])
SLUICE_BRANCH_ALIGNMENT

SLUICE_MPI
SLUICE_LIBRARY([LIBEVENT], [libevent], [libevent_core >= 2.1], [libevent 2.1 or later], [libevent-dev], [libevent_core])
SLUICE_OPEN_MPI
SLUICE_LIBRARY([UCX], [ucx], [ucx >= 1.13], [UCX 1.13 or later], [libucx-dev], [libucp],
  [optional shared])
AM_CONDITIONAL([HAVE_UCX], [test "$sluice_have_ucx" = yes])
SLUICE_LIBRARY([LIBFABRIC], [libfabric], [libfabric >= 1.13], [libfabric 1.13 or later], [libfabric-dev],
  [libfabric], [optional])
AM_CONDITIONAL([HAVE_LIBFABRIC], [test "$sluice_have_libfabric" = yes])
AC_ARG_ENABLE([debug], [AS_HELP_STRING([--enable-debug],
  [assert the order of locks and who owns each buffer; this is slower])])
AM_CONDITIONAL([DEBUG], [test "$enable_debug" = yes])
AM_COND_IF([DEBUG], [CPPFLAGS="$CPPFLAGS -DSLUICE_DEBUG"])

AC_ARG_ENABLE([engine-only], [AS_HELP_STRING([--enable-engine-only],
  [require only what the engine's unit tests need, as for a cross-build])])
AS_IF([test "$enable_engine_only" = yes && test $sluice_have_libevent = yes], [sluice_missing=])
SLUICE_LIBRARY([GTEST], [gtest], [gtest_main], [GoogleTest], [libgtest-dev], [libgtest], [optional])
AM_CONDITIONAL([HAVE_GTEST], [test "$sluice_have_gtest" = yes])
SLUICE_FAIL_IF_MISSING

AC_CONFIG_FILES([
  Makefile
  sluice_version.h
  opal/Makefile
  ompi/Makefile
  oshmem/Makefile
  contrib/Makefile
  contrib/bench/Makefile
  contrib/examples/Makefile
  contrib/sluice/Makefile
  test/Makefile
  test/built-for
  test/preload/Makefile
  test/faults/Makefile
  test/fuzz/Makefile
  test/mpi/Makefile
  test/shmem/Makefile
  test/sim/Makefile
  test/unit/Makefile
  test/verbs/Makefile
  test/cache/Makefile
  test/ofi/Makefile
  test/network/Makefile
  test/shm/Makefile
  test/gpu/Makefile
  test/locks/Makefile
  docs/Makefile
])
AC_OUTPUT

AC_MSG_NOTICE([Sluice $PACKAGE_VERSION will be built for $MPICC:])
AC_MSG_NOTICE([- libsluice-mpi.so, to preload or link])
AM_COND_IF([HAVE_COMPONENTS], [
  AC_MSG_NOTICE([- the osc component of Open MPI $OMPI_SERIES])
  AM_COND_IF([HAVE_OSHMEM], [AC_MSG_NOTICE([- its OpenSHMEM components])],
    [AC_MSG_NOTICE([the OpenSHMEM components are left out: this Open MPI has no OpenSHMEM])])],
  [AS_IF([test -n "$OMPI_SERIES"],
    [AC_MSG_NOTICE([Open MPI's components are left out. They need:$sluice_no_components])])])
AM_COND_IF([HAVE_UCX], [AC_MSG_NOTICE([- the transport on UCX])],
  [AC_MSG_NOTICE([UCX is left out (libucx-dev, --with-ucx=DIR): it drives InfiniBand and RoCE])])
AM_COND_IF([HAVE_LIBFABRIC], [AC_MSG_NOTICE([- the transport on libfabric])],
  [AC_MSG_NOTICE([libfabric is left out (libfabric-dev, --with-libfabric=DIR): it drives Slingshot, Omni-Path and EFA])])
AS_IF([test "$sluice_have_ucx$sluice_have_libfabric" = nono],
  [AC_MSG_WARN([with neither network, Sluice serves only windows that lie within one host])])
AM_COND_IF([HAVE_GTEST], [],
  [AC_MSG_NOTICE([the unit tests are left out: GoogleTest is missing (--with-gtest=DIR)])])
