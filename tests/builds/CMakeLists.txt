cmake_minimum_required(VERSION 3.16)
project(field C CXX)
find_package(OpenMP REQUIRED COMPONENTS C)

add_library(field STATIC fill.c square.c)
target_compile_options(field PRIVATE -Wall -Werror)
target_precompile_headers(field PRIVATE <stdlib.h>)
target_link_libraries(field PRIVATE OpenMP::OpenMP_C)

add_executable(with_c main.c)
target_link_libraries(with_c field)
add_executable(with_cxx main.cpp)
target_link_libraries(with_cxx field)
