#define MAX_SIDE 4096
#define COURANT 0.6f

extern float ez[MAX_SIDE][MAX_SIDE], hx[MAX_SIDE][MAX_SIDE], hy[MAX_SIDE][MAX_SIDE], damping[MAX_SIDE][MAX_SIDE];
extern int height, width;
