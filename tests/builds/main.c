#include <stdio.h>

#include "field.h"

int main(void) {
    static double values[300];
    fill(300, values);
    int devices = square(300, values);
    printf("%g on %d\n", values[10], devices);
    return 0;
}
