// A finite-element step: each hexahedron gathers its corners into arrays on the stack, and scatters forces back.
#include <cmath>
#include <cstdio>
#include <vector>

enum { SIDE = 30, NODES = SIDE + 1, CORNERS = 8, AXES = 3, STEPS = 120 };

struct Mesh {
    std::vector<int> corners;
    std::vector<double> position[AXES], force[AXES];
};

static __attribute__((noinline)) void find_forces(const double at[AXES][CORNERS], double force[AXES][CORNERS])
{
    for (int corner = 0; corner < CORNERS; corner++) {
        double length = 0;
        for (int axis = 0; axis < AXES; axis++) {
            force[axis][corner] = at[axis][CORNERS - 1 - corner] - at[axis][corner];
            length += force[axis][corner] * force[axis][corner];
        }
        double strain = 1 - 1.7 / std::sqrt(length);
        for (int axis = 0; axis < AXES; axis++)
            force[axis][corner] *= strain;
    }
}

static void step(Mesh &mesh)
{
    for (size_t first = 0; first < mesh.corners.size(); first += CORNERS) {
        double at[AXES][CORNERS], force[AXES][CORNERS];
        for (int axis = 0; axis < AXES; axis++)
            for (int corner = 0; corner < CORNERS; corner++)
                at[axis][corner] = mesh.position[axis][mesh.corners[first + corner]];
        find_forces(at, force);
        for (int axis = 0; axis < AXES; axis++)
            for (int corner = 0; corner < CORNERS; corner++)
                mesh.force[axis][mesh.corners[first + corner]] += force[axis][corner];
    }
    for (int axis = 0; axis < AXES; axis++) {
        for (size_t node = 0; node < mesh.force[axis].size(); node++) {
            mesh.position[axis][node] += mesh.force[axis][node] / 100;
            mesh.force[axis][node] = 0;
        }
    }
}

int main()
{
    Mesh mesh;
    for (int node = 0; node < NODES * NODES * NODES; node++) {
        const int place[AXES] = {node % NODES, node / NODES % NODES, node / NODES / NODES};
        for (int axis = 0; axis < AXES; axis++) {
            mesh.position[axis].push_back(place[axis]);
            mesh.force[axis].push_back(0);
        }
        for (int corner = 0; corner < CORNERS && place[0] < SIDE && place[1] < SIDE && place[2] < SIDE; corner++)
            mesh.corners.push_back(node + corner % 2 + corner / 2 % 2 * NODES + corner / 4 * NODES * NODES);
    }
    for (int round = 0; round < STEPS; round++)
        step(mesh);
    std::printf("%.6f\n", mesh.position[0][1]);
}
