// Time loops around stencils in one, two and three dimensions.
// offloads: line, copy_back, turns, waves, volume
// remark: time-tile
#include "time_tiles.h"
