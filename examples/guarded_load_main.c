// The caller of guarded_load.loop, which has the commands.
#include <stdio.h>

void reprice(int n, int *price, const int *rebate_percent, const int *fee);

static int price[1000] = {[0] = 199, [999] = 499};

int main(void) {
    int none = 0, tenth = 10, fee = 3;
    reprice(1000, price, &none, NULL);
    printf("no rebate: %d %d %d\n", price[0], price[1], price[999]);
    reprice(1000, price, &tenth, &fee);
    printf("rebate and fee: %d %d %d\n", price[0], price[1], price[999]);
}
