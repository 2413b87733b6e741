# SLUICE_MISSING(WHAT, DEBIAN-PACKAGE, OPTION)
# Collects what is missing, so that one run of configure names all of it.
AC_DEFUN([SLUICE_MISSING], [sluice_missing="$sluice_missing
  $1: install $2, or give $3"])

AC_DEFUN([SLUICE_FAIL_IF_MISSING],
  [AS_IF([test -n "$sluice_missing"], [AC_MSG_ERROR([Sluice needs:$sluice_missing])])])

# SLUICE_LIBRARY(VARIABLE, OPTION, MODULE, WHAT, DEBIAN-PACKAGE, [optional])
# Sets VARIABLE_CFLAGS and VARIABLE_LIBS. With --with-OPTION=DIR, only the copy in DIR will do.
AC_DEFUN([SLUICE_LIBRARY], [
  AC_REQUIRE([PKG_PROG_PKG_CONFIG])
  AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2=DIR], [the prefix of $4])])
  sluice_have_$2=yes
  sluice_saved_path=$PKG_CONFIG_PATH
  AS_CASE([$with_$2], [''|yes], [], [no], [sluice_have_$2=no], [
    sluice_file=`ls "$with_$2"/lib*/pkgconfig/m4_car(m4_unquote(m4_split([$3]))).pc \
      "$with_$2"/lib/*/pkgconfig/m4_car(m4_unquote(m4_split([$3]))).pc 2>/dev/null | head -n 1`
    AS_IF([test -z "$sluice_file"], [sluice_have_$2=no])
    PKG_CONFIG_PATH=${sluice_file%/*}:$PKG_CONFIG_PATH])
  export PKG_CONFIG_PATH
  AS_IF([test $sluice_have_$2 = yes], [PKG_CHECK_MODULES([$1], [$3], [], [sluice_have_$2=no])])
  PKG_CONFIG_PATH=$sluice_saved_path
  AS_CASE([$sluice_have_$2:$with_$2],
    [yes:|yes:yes], [],
    [yes:*], [$1_LIBS="$$1_LIBS -R${sluice_file%/pkgconfig/*}"],
    m4_ifval([$6], [[no:|no:no], [],])
    [SLUICE_MISSING([$4], [$5], [--with-$2=DIR])])
])
