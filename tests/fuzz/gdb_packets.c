// GDB's packets and their fields.
#include <string.h>

#include "common/text.h"
#include "runtime/debugger/packet.h"
#include "tests/fuzz/fuzz.h"

static void read_fields(struct packet whole)
{
    for (struct packet packet = whole; packet.next < packet.end;) {
        packet_resume_action(&packet);
        REQUIRE(packet.next <= packet.end);
    }
    for (struct packet packet = whole; packet.next < packet.end;) {
        char bytes[8];
        REQUIRE(packet_bytes(&packet, bytes, sizeof bytes) <= sizeof bytes);
        packet_number(&packet);
        packet_tid(&packet);
        REQUIRE(packet.next <= packet.end);
    }
}

static void frame_and_read_again(struct packet packet)
{
    struct text framed;
    text_open(&framed);
    packet_frame(framed.stream, packet.next, packet.end - packet.next);
    text_close(&framed);
    struct packet_reader reader = {0};
    struct packet again = packet;
    for (size_t i = 0; i < framed.size; i++)
        REQUIRE(packet_read_byte(&reader, framed.bytes[i], &again) ==
                (i + 1 < framed.size ? READ_NOTHING : READ_PACKET));
    REQUIRE(again.end - again.next == packet.end - packet.next);
    REQUIRE(!memcmp(again.next, packet.next, packet.end - packet.next));
    free(reader.bytes.items);
    free(framed.bytes);
}

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)path;
    struct packet_reader reader = {0};
    struct packet packet = {0};
    for (size_t i = 0; i < size; i++) {
        if (packet_read_byte(&reader, (char)bytes[i], &packet) == READ_PACKET) {
            read_fields(packet);
            frame_and_read_again(packet);
        }
    }
    free(reader.bytes.items);
}
