// The monitor commands that show, change and check the state of memory.
#include <stdio.h>
#include <stdlib.h>

#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/commands.h"

enum { MOST_SHOWN = 1 << 20, LINE_SIZE = 128 };

struct shown_byte {
    uint64_t address;
    char bits[3], value[3];
    bool is_addressable;
};

static void read_value(void *context)
{
    struct shown_byte *byte = context;
    uint8_t value = *(const uint8_t *)byte->address;
    snprintf(byte->value, sizeof byte->value, "%02x", value);
}

static struct shown_byte look_at(struct thread *thread, uint64_t address)
{
    struct shown_byte byte = {address, "__", "??", shadow_find_unaddressable(address, 1) == 1};
    uint8_t undefined;
    if (byte.is_addressable) {
        shadow_load(address, 1, &undefined);
        snprintf(byte.bits, sizeof byte.bits, "%02x", undefined);
        guest_try(thread, read_value, &byte);
    }
    return byte;
}

static bool show_bytes(struct command_line *line, bool with_values)
{
    uint64_t start, size, unaddressable = 0, in_a_line = with_values ? 8 : 32;
    if (!monitor_range(line, &start, &size))
        return false;
    if (size > MOST_SHOWN) {
        log_line("at most %d bytes are shown at a time", MOST_SHOWN);
        return false;
    }
    for (uint64_t first = 0; first < size; first += in_a_line) {
        char bits[LINE_SIZE], values[LINE_SIZE];
        int bits_length = 0, values_length = snprintf(values, sizeof values, "0x%lX:", start + first);
        int indent = values_length;
        for (uint64_t i = 0; i < min_u64(in_a_line, size - first); i++) {
            struct shown_byte byte = look_at(line->thread, start + first + i);
            const char *gap = with_values ? "    " : i && i % 4 == 0 ? " " : "";
            unaddressable += !byte.is_addressable;
            bits_length += snprintf(bits + bits_length, sizeof bits - bits_length, "%s%s", gap, byte.bits);
            if (with_values)
                values_length += snprintf(values + values_length, sizeof values - values_length, "  0x%s", byte.value);
        }
        if (with_values)
            log_line("%*s%s\n%s", indent, "", bits, values);
        else
            log_line("%s", bits);
    }
    if (unaddressable)
        log_line("Address 0x%lX len %lu has %lu bytes unaddressable", start, size, unaddressable);
    return true;
}

bool monitor_xb(struct command_line *line)
{
    return show_bytes(line, true);
}

bool monitor_get_vbits(struct command_line *line)
{
    return show_bytes(line, false);
}

bool monitor_make_memory(struct command_line *line)
{
    enum { NO_ACCESS, UNDEFINED, DEFINED };
    uint64_t start, size;
    int state = monitor_choice(monitor_word(line), "noaccess undefined defined Definedifaddressable");
    if (state < 0 || !monitor_range(line, &start, &size))
        return false;
    stack_id here = call_stack_capture(line->thread, line->thread->registers.pc, 0);
    if (state == UNDEFINED)
        shadow_make_undefined(start, size, origin_make(ORIGIN_REQUEST, here));
    else if (state == NO_ACCESS || state == DEFINED)
        shadow_fill(start, size, state == NO_ACCESS ? SHADOW_NO_ACCESS : 0);
    else
        shadow_define(start, size);
    return true;
}

bool monitor_check_memory(struct command_line *line)
{
    uint64_t start, size;
    int wants_defined = monitor_choice(monitor_word(line), "addressable defined");
    if (wants_defined < 0 || !monitor_range(line, &start, &size))
        return false;
    uint64_t addressable = shadow_find_unaddressable(start, size);
    uint64_t defined = wants_defined ? shadow_find(start, addressable, SHADOW_UNDEFINED) : addressable;
    if (addressable < size)
        log_line("Address 0x%lX len %lu not addressable:\nbad address 0x%lX", start, size, start + addressable);
    if (defined < addressable)
        log_line("Address 0x%lX len %lu not defined:\nUninitialised value at 0x%lX", start, size, start + defined);
    if (defined == size)
        log_line("Address 0x%lX len %lu %s", start, size, wants_defined ? "defined" : "addressable");
    describe_in_log(start, defined < addressable ? shadow_origin(start + defined) : 0);
    return true;
}

bool monitor_location(struct command_line *line)
{
    uint64_t start, size;
    if (!monitor_range(line, &start, &size))
        return false;
    describe_in_log(start, 0);
    return true;
}
