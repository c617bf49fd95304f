// See packet.h. The pipe has a check of its own, so checksums and acknowledgements that come in need no look.
#include "runtime/debugger/packet.h"

#include "common/compare.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { INTERRUPT = 3, ESCAPE = '}', ESCAPE_BIT = 0x20 };

enum reading packet_read_byte(struct packet_reader *reader, char byte, struct packet *packet)
{
    switch (reader->place) {
    case BETWEEN_PACKETS:
        reader->bytes.count = 0;
        reader->place = byte == '$' ? IN_PACKET : BETWEEN_PACKETS;
        return byte == INTERRUPT ? READ_INTERRUPT : READ_NOTHING;
    case IN_PACKET:
        if (byte != '#' && byte != ESCAPE)
            break;
        reader->place = byte == '#' ? AT_CHECKSUM : AFTER_ESCAPE;
        return READ_NOTHING;
    case AFTER_ESCAPE:
        byte ^= ESCAPE_BIT;
        reader->place = IN_PACKET;
        break;
    case AT_CHECKSUM:
        reader->place = IN_CHECKSUM;
        return READ_NOTHING;
    case IN_CHECKSUM:
        reader->place = BETWEEN_PACKETS;
        *VECTOR_PUSH(&reader->bytes) = 0;
        packet->next = reader->bytes.items;
        packet->end = packet->next + reader->bytes.count - 1;
        return READ_PACKET;
    }
    if (reader->bytes.count < LARGEST_PACKET)
        *VECTOR_PUSH(&reader->bytes) = byte;
    return READ_NOTHING;
}

void packet_frame(FILE *stream, const char *bytes, size_t size)
{
    uint8_t sum = 0;
    fputc('$', stream);
    for (const char *byte = bytes; byte < bytes + size; byte++) {
        bool is_special = *byte && strchr("$#}*", *byte);
        if (is_special)
            sum += fputc(ESCAPE, stream);
        sum += fputc(is_special ? *byte ^ ESCAPE_BIT : *byte, stream);
    }
    fprintf(stream, "#%02x", sum);
}

bool packet_take(struct packet *packet, const char *word)
{
    bool is_there = has_prefix(packet->next, word);
    packet->next += is_there ? strlen(word) : 0;
    return is_there;
}

static void pass_separator(struct packet *packet)
{
    packet->next += packet->next < packet->end;
}

uint64_t packet_number(struct packet *packet)
{
    uint64_t number = strtoull(packet->next, (char **)&packet->next, 16);
    pass_separator(packet);
    return number;
}

size_t packet_bytes(struct packet *packet, void *bytes, size_t limit)
{
    size_t size = 0;
    for (; size < limit && isxdigit((uint8_t)packet->next[0]) && isxdigit((uint8_t)packet->next[1]); packet->next += 2)
        ((uint8_t *)bytes)[size++] = strtoul((char[]){packet->next[0], packet->next[1], 0}, NULL, 16);
    pass_separator(packet);
    return size;
}

int packet_tid(struct packet *packet)
{
    if (!packet_take(packet, "p"))
        return (int)packet_number(packet);
    packet_number(packet);
    return packet->next[-1] == '.' ? (int)packet_number(packet) : -1;
}

struct resume_action packet_resume_action(struct packet *packet)
{
    char letter = *packet->next;
    struct resume_action action = {.steps = letter == 's' || letter == 'S' || letter == 'r'};
    pass_separator(packet);
    if (letter == 'C' || letter == 'S') {
        action.gdb_signal = packet_number(packet);
    } else if (letter == 'r') {
        action.range_start = packet_number(packet);
        action.range_end = packet_number(packet);
    } else {
        pass_separator(packet);
    }
    action.tid = letter && packet->next[-1] == ':' ? packet_tid(packet) : -1;
    return action;
}

void print_hex(FILE *stream, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; size--; byte++) {
        fputc(digits[*byte >> 4], stream);
        fputc(digits[*byte & 15], stream);
    }
}
