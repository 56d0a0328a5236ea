#include "product_f64.cu"
