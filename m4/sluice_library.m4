# SLUICE_MISSING(WHAT, DEBIAN-PACKAGE, OPTION)
# Collects what is missing, so that one run of configure names all of it. A package of the system's
# would not help an MPI from elsewhere.
AC_DEFUN([SLUICE_MISSING], [
  AS_CASE([$MPICC], [''|/usr/bin/*|/bin/*], [sluice_remedy="install $2, or give"], [sluice_remedy=give])
  sluice_missing="$sluice_missing
  $1: $sluice_remedy $3"])

AC_DEFUN([SLUICE_FAIL_IF_MISSING],
  [AS_IF([test -n "$sluice_missing"], [AC_MSG_ERROR([Sluice needs:$sluice_missing])])])

# SLUICE_LIBRARY(VARIABLE, OPTION, MODULE, WHAT, DEBIAN-PACKAGE, LIBRARY, [optional] [shared])
# Sets VARIABLE_CFLAGS and VARIABLE_LIBS. With --with-OPTION=DIR, only the copy in DIR will do.
# Otherwise the copy of LIBRARY that the MPI loads comes first. A process holds only one copy, so if
# Sluice and the MPI work on the same state in it, which `shared` says, no other will do.
AC_DEFUN([SLUICE_LIBRARY], [
  AC_REQUIRE([PKG_PROG_PKG_CONFIG])
  AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2=DIR], [the prefix of $4])])
  m4_pushdef([sluice_module], m4_car(m4_unquote(m4_split([$3]))))
  sluice_have_$2=yes
  sluice_by_hand=$$1_LIBS
  sluice_saved_path=$PKG_CONFIG_PATH
  sluice_loaded=`echo "$sluice_mpi_loads" | sed -n 's/^[[^a-z]]*$6[[-.]].* => \(\/.*\) (.*/\1/p' | head -n 1`
  sluice_file=
  AS_CASE([$with_$2], [''|yes], [
    AS_CASE([$sluice_loaded], [''|/lib*|/usr/lib*], [], [
      sluice_file=`cd "${sluice_loaded%/*}" && ls "$PWD/pkgconfig/sluice_module.pc" 2>/dev/null`])],
    [no], [sluice_have_$2=no], [
    sluice_file=`ls "$with_$2"/lib*/pkgconfig/sluice_module.pc \
      "$with_$2"/lib/*/pkgconfig/sluice_module.pc 2>/dev/null | head -n 1`
    AS_IF([test -z "$sluice_file"], [sluice_have_$2=no])])
  AS_IF([test -n "$sluice_file"], [PKG_CONFIG_PATH=${sluice_file%/*}:$PKG_CONFIG_PATH])
  export PKG_CONFIG_PATH
  AS_IF([test $sluice_have_$2 = yes], [PKG_CHECK_MODULES([$1], [$3], [], [sluice_have_$2=no])])
  sluice_found=`$PKG_CONFIG --variable=libdir sluice_module 2>/dev/null`/$6.so
  PKG_CONFIG_PATH=$sluice_saved_path
  AS_IF([test $sluice_have_$2 = yes], [
    AS_IF([test -n "$sluice_file"], [$1_LIBS="$$1_LIBS -R${sluice_file%/pkgconfig/*}"])
    m4_bmatch([$7], [shared], [
      AS_IF([test -n "$sluice_loaded" && test -z "$sluice_by_hand" && test -e "$sluice_found" &&
          ! cmp -s "$sluice_found" "$sluice_loaded"], [sluice_missing="$sluice_missing
  $sluice_loaded, which the MPI loads, and not $sluice_found: give --with-$2=DIR, with that copy and its headers"])], [])],
    [m4_bmatch([$7], [optional], [AS_CASE([$with_$2], [''|no], [], [SLUICE_MISSING([$4], [$5], [--with-$2=DIR])])],
      [SLUICE_MISSING([$4], [$5], [--with-$2=DIR])])])
  m4_popdef([sluice_module])
])
