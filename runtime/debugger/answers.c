// The table of the packets that are understood, and those about registers, memory, breakpoints and the session.
// An empty answer tells GDB that a packet is not.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "runtime/debugger/internal.h"
#include "runtime/debugger/monitor.h"

static int selected_tid;

static void conclude(struct packet *packet, bool has_succeeded)
{
    fputs(has_succeeded ? "OK" : "E01", packet->answer);
}

// ---- Threads

struct thread *thread_with_tid(int tid)
{
    struct thread *thread = world_threads();
    while (thread && thread->tid != tid)
        thread = thread->next;
    return thread;
}

void select_thread(int tid)
{
    selected_tid = tid;
}

static struct thread *selected_thread(void)
{
    struct thread *thread = thread_with_tid(selected_tid);
    return thread ? thread : world_threads();
}

static void answer_select(struct packet *packet)
{
    int tid = packet_tid(packet);
    if (tid > 0)
        select_thread(tid);
    conclude(packet, tid <= 0 || thread_with_tid(tid));
}

static void answer_is_alive(struct packet *packet)
{
    conclude(packet, thread_with_tid(packet_tid(packet)));
}

static void answer_current_thread(struct packet *packet)
{
    fprintf(packet->answer, "QCp%x.%x", getpid(), packet->thread->tid);
}

static void answer_stop_reason(struct packet *packet)
{
    print_stop(packet->answer);
}

// ---- Registers and memory

static void answer_read_registers(struct packet *packet)
{
    uint8_t image[REGISTER_IMAGE_LIMIT];
    arch_debug_exchange(packet->thread, image, false);
    print_hex(packet->answer, image, registers_image_size());
}

static void write_registers(struct packet *packet, size_t offset, size_t size)
{
    uint8_t image[REGISTER_IMAGE_LIMIT];
    arch_debug_exchange(packet->thread, image, false);
    bool is_whole = packet_bytes(packet, image + offset, size) == size;
    if (is_whole)
        registers_write(packet->thread, image);
    conclude(packet, is_whole);
}

static void answer_write_registers(struct packet *packet)
{
    write_registers(packet, 0, registers_image_size());
}

static void answer_write_register(struct packet *packet)
{
    size_t offset = 0, size = 0;
    if (register_find(packet_number(packet), &offset, &size))
        write_registers(packet, offset, size);
    else
        conclude(packet, false);
}

static void answer_read_memory(struct packet *packet)
{
    uint8_t bytes[LARGEST_PACKET / 2];
    uint64_t address = packet_number(packet);
    size_t size = memory_read(packet->thread, bytes, address, min_u64(packet_number(packet), sizeof bytes));
    if (size)
        print_hex(packet->answer, bytes, size);
    else
        conclude(packet, false);
}

static void answer_write_memory(struct packet *packet)
{
    uint64_t address = packet_number(packet), size = packet_number(packet);
    conclude(packet, size == (uint64_t)(packet->end - packet->next) &&
                         memory_write(packet->thread, address, packet->next, size));
}

// ---- Breakpoints

static void change_point(struct packet *packet, bool is_set)
{
    enum { SOFTWARE_BREAKPOINT, HARDWARE_BREAKPOINT, WRITE_WATCHPOINT };
    uint64_t kind = packet_number(packet), address = packet_number(packet), size = packet_number(packet);
    if (kind == WRITE_WATCHPOINT) {
        conclude(packet, watchpoint_set(packet->thread, address, size, is_set));
    } else if (kind == SOFTWARE_BREAKPOINT || kind == HARDWARE_BREAKPOINT) {
        bool is_possible = !is_set || memory_is_guests(address);
        if (is_possible && is_set != breakpoint_is_at(address))
            breakpoint_set(address, is_set);
        conclude(packet, is_possible);
    }
}

static void answer_insert_point(struct packet *packet)
{
    change_point(packet, true);
}

static void answer_remove_point(struct packet *packet)
{
    change_point(packet, false);
}

// ---- The session

static void answer_no_acknowledgements(struct packet *packet)
{
    connection_stop_acknowledging();
    conclude(packet, true);
}

static void answer_detach(struct packet *packet)
{
    connection_close();
    conclude(packet, true);
}

// The thread ends the process, so that the results are written.
static void answer_kill(struct packet *packet)
{
    debugged_of(packet->thread)->orders.dies = true;
    answer_detach(packet);
}

static bool run_own_command(const char *line, FILE *output)
{
    static const char setting[] = "v.set vgdb-error ";
    if (strncmp(line, setting, strlen(setting)) != 0)
        return false;
    char *end = NULL;
    long number = strtol(line + strlen(setting), &end, 10);
    if (*end || end == line + strlen(setting) || number < 0) {
        fputs("v.set vgdb-error takes the number of a finding\n", output);
        return true;
    }
    first_finding_to_stop_at = number;
    fprintf(output, "The rank stops at each new finding from number %ld on\n", number);
    return true;
}

static void answer_monitor(struct packet *packet)
{
    char line[LARGEST_PACKET / 2];
    line[packet_bytes(packet, line, sizeof line - 1)] = 0;
    struct text output;
    text_open(&output);
    if (!run_own_command(line, output.stream) &&
        monitor_run(packet->thread, *line ? line : "help", output.stream) == MONITOR_UNKNOWN)
        fprintf(output.stream, "There is no command '%s'; try: monitor help\n", line);
    if (!*line || !strcmp(line, "help"))
        fputs("  v.set vgdb-error N\n      stops at each new finding from number N on\n", output.stream);
    connection_print(text_close(&output));
    free(output.bytes);
    conclude(packet, true);
}

static const struct handler {
    const char *start;
    void (*answer)(struct packet *packet);
    const char *fixed_answer;
    bool changes_thread; // which must then be out of any system call
} handlers[] = {
    {"qSupported", .fixed_answer = "PacketSize=4000;QStartNoAckMode+;QPassSignals+;multiprocess+;swbreak+;"
                                   "vContSupported+;qXfer:features:read+;qXfer:threads:read+;qXfer:auxv:read+;"
                                   "qXfer:exec-file:read+;qXfer:libraries-svr4:read+;qXfer:siginfo:read+"},
    {"QStartNoAckMode", .answer = answer_no_acknowledgements},
    {"QPassSignals:", .answer = answer_passed_signals},
    {"qAttached", .fixed_answer = "1"},
    {"qSymbol:", .fixed_answer = "OK"},
    {"qXfer:", .answer = answer_document},
    {"qGetTLSAddr:", .answer = answer_thread_local_address},
    {"qRcmd,", .answer = answer_monitor},
    {"qCRC:", .fixed_answer = ""},
    {"qC", .answer = answer_current_thread},
    {"vCont?", .fixed_answer = "vCont;c;C;s;S;r"},
    {"vCont;", .answer = answer_resume},
    {"vFile:", .answer = answer_file_request},
    {"vKill", .answer = answer_kill, .changes_thread = true},
    {"?", .answer = answer_stop_reason},
    {"Hg", .answer = answer_select},
    {"Hc", .fixed_answer = "OK"},
    {"T", .answer = answer_is_alive},
    {"g", .answer = answer_read_registers},
    {"G", .answer = answer_write_registers, .changes_thread = true},
    {"P", .answer = answer_write_register, .changes_thread = true},
    {"m", .answer = answer_read_memory},
    {"X", .answer = answer_write_memory},
    {"Z", .answer = answer_insert_point},
    {"z", .answer = answer_remove_point},
    {"D", .answer = answer_detach},
};
_Static_assert(LARGEST_PACKET == 0x4000, "qSupported gives this size");

static const struct handler *handler_in_hand;
static struct packet packet_in_hand;

static void answer_packet_in_hand(struct thread *borrowed)
{
    (void)borrowed;
    handler_in_hand->answer(&packet_in_hand);
}

void answer_packet(struct packet packet)
{
    const struct handler *handler = handlers;
    while (!packet_take(&packet, handler->start))
        if (++handler == handlers + COUNT_OF(handlers))
            return;
    handler_in_hand = handler;
    packet.thread = selected_thread();
    packet_in_hand = packet;
    if (handler->fixed_answer) {
        fputs(handler->fixed_answer, packet.answer);
    } else if (handler->changes_thread && !holding_park(packet.thread)) {
        conclude(&packet, false);
    } else {
        world_stop();
        signals_borrow_thread(packet.thread, answer_packet_in_hand);
        world_resume();
    }
}
