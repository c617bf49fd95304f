// The way between far members. Notes for each are a stream of bytes, which the wrappers carry in packets.
#pragma once

#include "common/formats/requests.h"
#include "runtime/tools/mpi/channel/note.h"

void packets_open(struct packet_slots *slots, int member_count, int own_number);
void packets_post(int member, const struct note *head, struct bytes payload);
void packets_read(note_reader *read);
bool packets_have_notes(void);
bool packets_need_progress(void);

// As runtime_packet_take() and runtime_packets_sent().
int packets_take(struct packet *packet);
void packets_sent(int64_t *counts);
// Whether that many have been read from each member.
bool packets_have_arrived(const int64_t *counts);
