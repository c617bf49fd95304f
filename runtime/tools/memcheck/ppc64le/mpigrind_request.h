/* How a program on ppc64le sends mpigrind a request. Include <mpigrind.h> instead of this. */
#ifndef MPIGRIND_REQUEST_H
#define MPIGRIND_REQUEST_H

/* Valgrind's instruction sequence, which changes nothing when the program runs natively. `words` is an array of six. */
#define MPIGRIND_SEND_REQUEST(words)                                                                                   \
    __asm__ __volatile__("mr 4,%0; li 3,0; rotldi 0,0,3; rotldi 0,0,13; rotldi 0,0,61; rotldi 0,0,51; or 1,1,1"        \
                         :                                                                                             \
                         : "r"(words)                                                                                  \
                         : "r3", "r4", "cc", "memory")

#endif
