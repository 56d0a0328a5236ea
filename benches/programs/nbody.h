typedef struct {
    float x, y, z;
} Vector;

typedef struct {
    Vector position, velocity;
    float mass;
} Body;

#define SOFTENING 0.01f
