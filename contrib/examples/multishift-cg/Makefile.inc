check_PROGRAMS += multishift-cg/multishift-cg

multishift_cg_multishift_cg_SOURCES = \
  multishift-cg/algebra.c multishift-cg/algebra.h multishift-cg/algebra.inc \
  multishift-cg/cg.c multishift-cg/cg.h \
  multishift-cg/halo.c multishift-cg/halo.h \
  multishift-cg/lattice.c multishift-cg/lattice.h \
  multishift-cg/main.c \
  multishift-cg/options.c multishift-cg/options.h \
  multishift-cg/solver.c multishift-cg/solver.h
multishift_cg_multishift_cg_LDADD = $(MPI_LIBS) -lm
nobase_dist_examples_DATA += $(multishift_cg_multishift_cg_SOURCES)
