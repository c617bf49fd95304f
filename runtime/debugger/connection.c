// The connection to GDB: its threads, the turns of the conversation, and every way in which it can end.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/run_directory/file_pipe.h"
#include "common/run_directory/requests.h"
#include "common/text.h"
#include "runtime/core/lock.h"
#include "runtime/debugger/internal.h"
#include "runtime/debugger/monitor.h"

enum { SERVER_STACK_SIZE = 2 << 20 };

static atomic_bool is_open;
static struct lock sending = LOCK_INITIALIZER(LOCK_GDB_CONNECTION);
static struct file_pipe pipe_to_gdb;
static struct run_path session_folder;

static struct session {
    bool skips_acknowledgements, is_closing, owes_stop, is_stopped;
    struct packet_reader reader;
} session;

// ---- Sending

static void send_bytes(const char *bytes, size_t size)
{
    lock_acquire(&sending);
    file_pipe_send(&pipe_to_gdb, bytes, size);
    lock_release(&sending);
}

// Closes and frees the text.
static void send_packet(struct text *text)
{
    struct text framed;
    text_open(&framed);
    text_close(text);
    packet_frame(framed.stream, text->bytes, text->size);
    text_close(&framed);
    send_bytes(framed.bytes, framed.size);
    free(framed.bytes);
    free(text->bytes);
}

void connection_print(const char *text)
{
    for (size_t left = strlen(text), size = 0; left; left -= size, text += size) {
        struct text output;
        text_open(&output);
        fputc('O', output.stream);
        print_hex(output.stream, text, size = min_u64(left, LARGEST_PACKET / 4));
        send_packet(&output);
    }
}

static void hang_up(void)
{
    lock_acquire(&sending);
    file_pipe_hang_up(&pipe_to_gdb);
    lock_release(&sending);
}

// A thread of its own, since a leak check can keep the other busy for minutes.
static void *beat(void *nothing)
{
    for (; pipe_to_gdb.state == FILE_PIPE_OPEN; usleep(FILE_PIPE_BEAT_MS * 1000 / 4)) {
        lock_acquire(&sending);
        file_pipe_beat(&pipe_to_gdb);
        lock_release(&sending);
    }
    return nothing;
}

// ---- Receiving

void connection_stop_acknowledging(void)
{
    session.skips_acknowledgements = true;
}

void connection_close(void)
{
    session.is_closing = true;
}

void connection_await_stop(void)
{
    session.owes_stop = true;
    session.is_stopped = false;
}

static void take_packet(struct packet packet)
{
    if (!session.skips_acknowledgements)
        send_bytes("+", 1);
    if (!session.is_stopped)
        return;
    struct text answer;
    text_open(&answer);
    packet.answer = answer.stream;
    answer_packet(packet);
    if (session.is_stopped)
        send_packet(&answer);
    else
        free(text_close(&answer));
}

static void take_byte(char byte)
{
    struct packet packet = {0};
    enum reading reading = packet_read_byte(&session.reader, byte, &packet);
    if (reading == READ_INTERRUPT)
        holding_request(STOP_INTERRUPT);
    else if (reading == READ_PACKET)
        take_packet(packet);
}

static void notice_stop(void)
{
    if (session.is_stopped || !holding_reason() || !holding_is_complete())
        return;
    session.is_stopped = true;
    if (!session.owes_stop)
        return;
    session.owes_stop = false;
    if (holding_reason()->reason == STOP_FINDING) {
        char *line = xasprintf("mpigrind: %s\n", holding_reason()->text);
        connection_print(line);
        free(line);
    }
    struct text answer;
    text_open(&answer);
    print_stop(answer.stream);
    send_packet(&answer);
}

// What GDB sends before the threads have first stopped waits until they have.
static void converse(void)
{
    char *frame = xmalloc(FILE_PIPE_LARGEST_FRAME);
    VECTOR(char) unread = {0};
    while (pipe_to_gdb.state == FILE_PIPE_OPEN && !session.is_closing && !holding_sees_job_end()) {
        notice_stop();
        size_t size = file_pipe_receive(&pipe_to_gdb, frame);
        for (size_t i = 0; i < size; i++)
            *VECTOR_PUSH(&unread) = frame[i];
        if (session.is_stopped || session.owes_stop) {
            for (size_t i = 0; i < unread.count && !session.is_closing; i++)
                take_byte(unread.items[i]);
            unread.count = 0;
        }
        if (!size)
            usleep(file_pipe_nap_us(&pipe_to_gdb));
    }
    free(unread.items);
    free(frame);
}

// ---- Beginning and end

static void close_session(void)
{
    descriptor_release(pipe_to_gdb.in);
    descriptor_release(pipe_to_gdb.out);
    is_open = false;
}

static bool start_thread(pthread_t *handle, void *(*run)(void *))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SERVER_STACK_SIZE);
    bool has_started = !pthread_create(handle, &attributes, run, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

static void *serve(void *nothing)
{
    pthread_t heart;
    bool has_heart = start_thread(&heart, beat);
    session = (struct session){0};
    select_thread(0);
    if (has_heart) {
        holding_connect();
        converse();
        // The other end does this, unless it was killed.
        if (pipe_to_gdb.state == FILE_PIPE_SILENT)
            session_remove(session_folder);
        world_stop();
        holding_disconnect(session.is_closing);
        world_resume();
    }
    hang_up();
    if (has_heart)
        pthread_join(heart, NULL);
    files_close_all();
    free(session.reader.bytes.items);
    close_session();
    return nothing;
}

const char *debugger_attach(struct run_path folder, long patience_seconds)
{
    // One that has just detached takes a moment to go.
    for (int tries = 0; tries < FILE_PIPE_BEAT_MS && is_open && pipe_to_gdb.state != FILE_PIPE_OPEN; tries++)
        usleep(1000);
    if (atomic_exchange(&is_open, true))
        return "another GDB is attached";
    session_folder = folder;
    int in = -1, out = -1;
    session_open(folder, SESSION_RANK, &in, &out);
    in = descriptor_protect(in);
    out = descriptor_protect(out);
    file_pipe_start(&pipe_to_gdb, in, out, patience_seconds);
    pthread_t server;
    if (in < 0 || out < 0 || !start_thread(&server, serve)) {
        close_session();
        return in < 0 || out < 0 ? "it cannot open the session's files" : "it cannot start another thread";
    }
    pthread_detach(server);
    return NULL;
}

static void finish(struct thread *thread, const struct ending *ending)
{
    (void)thread;
    if (!is_open)
        return;
    if (session.owes_stop && ending->kind == ENDING_EXEC) {
        connection_print("mpigrind: the rank is starting another program; attach again to debug that\n");
    } else if (session.owes_stop) {
        struct text answer;
        text_open(&answer);
        print_ending(answer.stream, ending);
        send_packet(&answer);
    }
    hang_up();
}

static void forked(struct thread *thread)
{
    lock_reset(&sending);
    pipe_to_gdb.state = FILE_PIPE_CLOSED;
    if (is_open)
        close_session();
    holding_forked(thread);
}

static bool is_debugging(void)
{
    return debugger_state() != DEBUGGER_ABSENT;
}

const struct tool debugger_tool = {
    .needs = {&monitor_tool},
    .stage = STAGE_OUTSIDE,
    .start = holding_start,
    .finish = finish,
    .forked = forked,
    .thread_started = holding_thread_started,
    .thread_ended = holding_thread_ended,
    .finding_shown = holding_finding_shown,
    .is_debugging = is_debugging,
};
