"""Conjugate gradients on a 2-D Laplacian split by rows: an interpreter driving vector loops."""
import sys

import numpy as np
from mpi4py import MPI

SIDE = 384
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
world = MPI.COMM_WORLD
above = world.rank - 1 if world.rank > 0 else MPI.PROC_NULL
below = world.rank + 1 if world.rank < world.size - 1 else MPI.PROC_NULL
rows = SIDE // world.size
halo = np.zeros((rows + 2, SIDE + 2))


def laplacian(field):
    halo[1:-1, 1:-1] = field
    world.Sendrecv(halo[1], above, recvbuf=halo[-1], source=below)
    world.Sendrecv(halo[-2], below, recvbuf=halo[0], source=above)
    return 4.001 * field - halo[:-2, 1:-1] - halo[2:, 1:-1] - halo[1:-1, :-2] - halo[1:-1, 2:]


def dot(left, right):
    return world.allreduce(float(np.vdot(left, right)))


solution = np.zeros((rows, SIDE))
residual = np.ones((rows, SIDE))
direction = residual.copy()
norm = dot(residual, residual)
for _ in range(STEPS):
    image = laplacian(direction)
    step = norm / dot(direction, image)
    solution += step * direction
    residual -= step * image
    norm, previous = dot(residual, residual), norm
    direction = residual + norm / previous * direction
result = dot(solution, solution)
if world.rank == 0:
    print(f"solution norm {result:.12e}")
