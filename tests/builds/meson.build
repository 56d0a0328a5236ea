project('field', 'c', 'cpp', default_options: ['warning_level=3', 'werror=true', 'buildtype=debugoptimized'])
add_project_link_arguments('-fopenmp', language: ['c', 'cpp'])

field = both_libraries('field', 'fill.c', 'square.c', c_args: '-fopenmp')
executable('with_c', 'main.c', link_with: field.get_shared_lib())
executable('with_cxx', 'main.cpp', link_with: field.get_static_lib())
