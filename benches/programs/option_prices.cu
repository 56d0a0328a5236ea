#include "baseline.h"

static __device__ double normal_below(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }

KERNEL price(int count, const double *spots, const double *strikes, const double *terms, double rate, double volatility,
             double *call, double *put) {
    int i = thread_x();
    if (i >= count) return;
    double spot = spots[i], strike = strikes[i], years = terms[i], spread = volatility * sqrt(years);
    double d = (log(spot / strike) + rate * years) / spread + 0.5 * spread, discounted = strike * exp(-rate * years);
    double value = spot * normal_below(d) - discounted * normal_below(d - spread);
    call[i] = value;
    put[i] = value - spot + discounted;
}

extern "C" void baseline(size_t count, const double *host_spot, const double *host_strike, const double *host_years,
                         double rate, double volatility, double *host_call, double *host_put) {
    auto spot = input(host_spot, count), strike = input(host_strike, count), years = input(host_years, count);
    auto call = output(host_call, count), put = output(host_put, count);
    DeviceTimer timer;
    LAUNCH(price, threads(count), count, spot, strike, years, rate, volatility, call, put);
}
