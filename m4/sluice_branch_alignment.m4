# Skylake to Cooper Lake do not cache the decoding of a jump that touches a 32-byte boundary, which
# costs a small operation up to a sixth of its time. Sets BRANCH_ALIGNMENT to the option that moves
# such jumps, in Clang's or GCC's spelling, if both compilers have it.
AC_DEFUN([SLUICE_BRANCH_ALIGNMENT], [
  AC_MSG_CHECKING([how to align branches])
  for BRANCH_ALIGNMENT in -mbranches-within-32B-boundaries -Wa,-mbranches-within-32B-boundaries ""; do
    echo 'int x;' >conftest.c
    $CC -Werror $BRANCH_ALIGNMENT -c conftest.c >&AS_MESSAGE_LOG_FD 2>&1 &&
      $CXX -Werror $BRANCH_ALIGNMENT -x c++ -c conftest.c >&AS_MESSAGE_LOG_FD 2>&1 && break
  done
  rm -f conftest.c conftest.o
  AC_MSG_RESULT([${BRANCH_ALIGNMENT:-no way}])
  AC_SUBST([BRANCH_ALIGNMENT])
])
