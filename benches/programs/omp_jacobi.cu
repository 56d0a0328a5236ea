#include "jacobi_2d.cu"
