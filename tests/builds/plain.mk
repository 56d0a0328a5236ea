CFLAGS = -O2 -g -Wall -Wextra -Werror -MMD -MP -fPIC -fopenmp -flto
LDFLAGS = -fopenmp -flto

all: with_c with_cxx

libfield.so: fill.o square.o
	$(CC) $(LDFLAGS) -shared -Wl,--no-undefined $^ -o $@

with_c: main.o libfield.so
	$(CC) $(LDFLAGS) main.o -L. -lfield '-Wl,-rpath,$$ORIGIN' -o $@

with_cxx: main.cpp fill.o square.o
	$(CXX) $(LDFLAGS) $^ -o $@

-include *.d
