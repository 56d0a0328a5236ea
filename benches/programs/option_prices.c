// Black-Scholes prices of calls and puts, with <math.h> and a helper that has output parameters.
// class: arithmetic
// math: inexact
// tiny: 700
// small: 50000
// medium: 8000000
// full: 16777216
#include <math.h>

#include "bench.h"

static double normal_below(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }

static void price_one(double spot, double strike, double years, double rate, double volatility, double *call,
                      double *put) {
    double spread = volatility * sqrt(years);
    double d = (log(spot / strike) + rate * years) / spread + 0.5 * spread;
    double discounted = strike * exp(-rate * years);
    double value = spot * normal_below(d) - discounted * normal_below(d - spread);
    *call = value;
    *put = value - spot + discounted;
}

void price(size_t count, const double *spot, const double *strike, const double *years, double rate, double volatility,
           double *call, double *put) {
    for (size_t i = 0; i < count; i++) price_one(spot[i], strike[i], years[i], rate, volatility, &call[i], &put[i]);
}

int main(int argc, char **argv) {
    size_t count = read_sizes(argc, argv, "OPTIONS")[0];
    double *spot = random_array(F64, count, 50, 150);
    double *strike = random_array(F64, count, 50, 150);
    double *years = random_array(F64, count, 0.25, 5);
    double *call = random_array(F64, count, 1, 2);
    double *put = random_array(F64, count, 1, 2);
    MEASURE(price, count, spot, strike, years, 0.03, 0.3, call, put);
    report_work(0, 40.0 * count);
    report_result("call", F64, call, count);
    report_result("put", F64, put, count);
}
