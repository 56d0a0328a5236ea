AM_CFLAGS = -Wall -Werror $(OPENMP_CFLAGS)

lib_LTLIBRARIES = libfield.la
libfield_la_SOURCES = fill.c square.c
libfield_la_LDFLAGS = -no-undefined -export-symbols-regex '^(fill|square)$$'

bin_PROGRAMS = with_c
with_c_SOURCES = main.c
with_c_LDADD = libfield.la
