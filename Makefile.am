ACLOCAL_AMFLAGS = -I m4
SUBDIRS = opal ompi oshmem contrib test docs
EXTRA_DIST = README.md CHANGELOG.md .clang-format .clang-tidy
