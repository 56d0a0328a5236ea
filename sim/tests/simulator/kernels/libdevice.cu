// NVIDIA's math library uses directed rounding, approximations, carries, tables and calls.

template <class T> __device__ void evaluate(const T *in, T *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    T x = in[i], size = fabs(x);
    T results[] = {sin(x), cos(x), tan(x), exp(x / 64), log(size), pow(size, T(0.37)), atan(x), log1p(size),
                   tanh(x), hypot(x, T(3)), cbrt(x), fmod(x, T(7)), asin(x / (1 + 2 * size)), round(x)};
    for (int k = 0; k < 14; k++) out[i * 14 + k] = results[k];
}

extern "C" __global__ void math_f32(const float *in, float *out) { evaluate(in, out); }
extern "C" __global__ void math_f64(const double *in, double *out) { evaluate(in, out); }

extern "C" __global__ void wide_integers(const unsigned long long *in, unsigned long long *out) {
    int i = threadIdx.x;
    unsigned __int128 a = (unsigned __int128)in[i] << 64 | in[i + 1], b = (unsigned __int128)(in[i + 2] >> i) << 40 | 1;
    unsigned __int128 result = a * b + a / b - (a >> i);
    out[2 * i] = result;
    out[2 * i + 1] = result >> 64;
}
