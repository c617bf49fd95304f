// The syntax of GDB's remote protocol: how packets are framed, and the fields in them.
#pragma once

#include <stdio.h>

#include "common/base.h"

enum { LARGEST_PACKET = 0x4000 };

// Zeroed, it is between packets. The caller frees `bytes.items`.
struct packet_reader {
    enum { BETWEEN_PACKETS, IN_PACKET, AFTER_ESCAPE, AT_CHECKSUM, IN_CHECKSUM } place;
    VECTOR(char) bytes;
};

enum reading { READ_NOTHING, READ_INTERRUPT, READ_PACKET };

struct packet {
    const char *next, *end; // what is left of it; a NUL follows
    struct thread *thread;  // the one that GDB has selected
    FILE *answer;
};

// For READ_PACKET, sets the packet's bounds, which hold until the next byte.
enum reading packet_read_byte(struct packet_reader *reader, char byte, struct packet *packet);
// Writes the bytes as a packet.
void packet_frame(FILE *stream, const char *bytes, size_t size);

// Passes over `word` if it comes next.
bool packet_take(struct packet *packet, const char *word);
// Reads a hexadecimal number, and passes over the character after it.
uint64_t packet_number(struct packet *packet);
// Reads pairs of digits as far as they go, passes over the next character, and returns how many bytes they were.
size_t packet_bytes(struct packet *packet, void *bytes, size_t limit);
// Reads a thread's id: its tid, 0 for any, or -1 for all.
int packet_tid(struct packet *packet);

// One of the list in a vCont packet.
struct resume_action {
    bool steps;
    uint64_t gdb_signal, range_start, range_end;
    int tid;
};

struct resume_action packet_resume_action(struct packet *packet);

void print_hex(FILE *stream, const void *bytes, size_t size);
