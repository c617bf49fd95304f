// Each rank has a watchdog thread, and they meet in the run directory, which is left alone until a rank has been
// blocked for the whole timeout:
//
//   1. Such a rank writes a statement of what it waits for, and removes it if it moves on.
//   2. Rank 0, blocked too and seeing every statement, writes a question. Each rank answers with a new statement.
//   3. If no rank moved between its two statements, all were blocked at once. If they are also stuck, rank 0 writes
//      the verdict in place of the question.
//   4. Each rank reports, finishes its record and removes its statement. When all have, rank 0 removes the verdict
//      and they exit, so that mpiexec kills none before its results are safe.
#include "runtime/tools/mpi/deadlock.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime/control/control.h"
#include "runtime/core/system_calls.h"
#include "runtime/debugger/debugger.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/tools/mpi/blocked.h"

enum { SHORTEST_NAP_MS = 50, LONGEST_NAP_MS = 2000, NAPS_IN_TIMEOUT = 16, ENDING_LIMIT_MS = 60000 };

struct statement {
    uint64_t question, activity;
    struct blocked_rank rank;
    struct wait waits[];
};

struct question {
    uint64_t number;
    char verdict[]; // empty until there is one
};

static pid_t watched_process;
static bool has_statement, has_question, is_ending, is_stopped;
static uint64_t answered;

static uint64_t timeout_ms(void)
{
    return process.options.deadlock_timeout * 1000ULL;
}

static void nap(uint64_t ms)
{
    nanosleep(&(struct timespec){(time_t)(ms / 1000), (long)(ms % 1000 * 1000000)}, NULL);
}

// ---- Files, each replaced whole

static void write_file(const char *name, int rank, const void *head, size_t head_size, const void *tail, size_t size)
{
    char *path = run_file(name, rank), *draft = xasprintf("%s.new", path);
    FILE *file = fopen(draft, "we");
    bool is_written = file && fwrite(head, head_size, 1, file) == 1 && (!size || fwrite(tail, size, 1, file) == 1);
    if ((file && fclose(file) != 0) || !is_written || rename(draft, path) != 0)
        unlink(draft);
    free(draft);
    free(path);
}

// The contents and a NUL, which the caller frees; or NULL. *size is at first the least that will do.
static void *read_file(const char *name, int rank, size_t *size)
{
    char *path = run_file(name, rank), *bytes = NULL;
    FILE *file = fopen(path, "re");
    struct stat status;
    if (file && fstat(fileno(file), &status) == 0 && (size_t)status.st_size >= *size) {
        bytes = xcalloc(status.st_size + 1, 1);
        *size = fread(bytes, 1, status.st_size, file);
    }
    if (file)
        fclose(file);
    free(path);
    return bytes;
}

static bool has_file(const char *name, int rank)
{
    size_t size = 0;
    void *bytes = read_file(name, rank, &size);
    bool exists = bytes != NULL;
    free(bytes);
    return exists;
}

static void remove_file(const char *name, int rank, bool *exists)
{
    if (!*exists)
        return;
    char *path = run_file(name, rank);
    unlink(path);
    free(path);
    *exists = false;
}

static struct statement *read_statement(int rank)
{
    size_t size = sizeof(struct statement);
    struct statement *statement = read_file("blocked", rank, &size);
    if (statement && size != sizeof *statement + statement->rank.wait_count * sizeof(struct wait)) {
        free(statement);
        return NULL;
    }
    if (statement)
        statement->rank.waits = statement->waits;
    return statement;
}

static void write_question(uint64_t number, const char *verdict)
{
    write_file("deadlock", 0, &number, sizeof number, verdict, strlen(verdict));
    has_question = true;
    doorbell_ring();
}

static void withdraw(void)
{
    remove_file("blocked", mpi.world.rank, &has_statement);
    remove_file("deadlock", 0, &has_question);
}

// ---- Rank 0

static void judge(void)
{
    static uint64_t question, activity_when_asked;
    static int last_missing;
    int size = mpi.world.size, count = 0;
    if (!has_file("blocked", last_missing))
        return;
    struct statement **statements = xcalloc(size, sizeof(void *));
    struct blocked_rank *ranks = xcalloc(size, sizeof *ranks);
    uint64_t activity = 0;
    bool all_answered = true;
    for (; count < size && (statements[count] = read_statement(count)); count++) {
        ranks[count] = statements[count]->rank;
        activity += statements[count]->activity; // each only grows
        all_answered &= statements[count]->question == question;
    }

    bool none_moved = has_question && activity == activity_when_asked;
    if (count < size) {
        last_missing = count;
    } else if (none_moved && all_answered && wait_graph_is_stuck(ranks, size, timeout_ms())) {
        char *cycle = wait_graph_describe_cycle(ranks, size);
        write_question(question, cycle);
        free(cycle);
    } else if (!none_moved || all_answered) {
        activity_when_asked = activity;
        write_question(question = monotonic_ns(), "");
    } else {
        doorbell_ring(); // a host's cache may have hidden the question
    }
    while (count > 0)
        free(statements[--count]);
    free(statements);
    free(ranks);
}

// ---- Every rank

static void report(const struct frame *frame, const char *cycle)
{
    wait_list waits = {0};
    struct blocked_rank own = blocked_describe(frame, &waits);
    char *call = wait_graph_describe_rank(&own);
    char *headline = xasprintf("Deadlock in %s", call);
    finding_report(frame->thread, &(struct finding){.kind = FINDING_MPI_DEADLOCK,
                                                    .stack = call_stack_capture(frame->thread, 0, 0),
                                                    .headline = headline,
                                                    .detail = cycle});
    free(headline);
    free(call);
    free(waits.items);
}

static void wait_for_removal(const char *name, int rank, uint64_t deadline_ns)
{
    while (has_file(name, rank) && monotonic_ns() < deadline_ns)
        nap(SHORTEST_NAP_MS);
}

static _Noreturn void end_job(const char *cycle)
{
    world_stop();
    struct thread *blocked = world_threads();
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        if (blocked_in(thread->frame)) {
            blocked = thread->frame->thread;
            report(thread->frame, cycle);
        }
    }
    process_finish_tools(blocked, &(struct ending){.kind = ENDING_ABORTED, .code = EXIT_DEADLOCK});

    uint64_t deadline_ns = monotonic_ns() + ENDING_LIMIT_MS * 1000000ULL;
    remove_file("blocked", mpi.world.rank, &has_statement);
    for (int rank = 1; mpi.world.rank == 0 && rank < mpi.world.size; rank++)
        wait_for_removal("blocked", rank, deadline_ns);
    withdraw();
    wait_for_removal("deadlock", 0, deadline_ns);
    _exit(EXIT_DEADLOCK);
}

// Returns the verdict, if there is one.
static struct question *take_part(uint64_t activity, uint64_t blocked_ms)
{
    if (mpi.world.rank == 0 && has_statement)
        judge();
    // Ranks may be blocked for hours while another works, and must not all poll meanwhile.
    static uint64_t rings_heard;
    uint64_t rings = doorbell_rings();
    if (mpi.world.rank != 0 && has_statement && rings == rings_heard)
        return NULL;
    rings_heard = rings;
    size_t size = sizeof(struct question);
    struct question *question = read_file("deadlock", 0, &size);
    if (question && *question->verdict && has_statement && question->number == answered)
        return question;
    if (!has_statement || (question && question->number != answered)) {
        wait_list waits = {0};
        answered = question ? question->number : 0;
        struct statement statement = {answered, activity, blocked_describe(NULL, &waits)};
        statement.rank.blocked_ms = blocked_ms;
        write_file("blocked", mpi.world.rank, &statement, sizeof statement, waits.items,
                   waits.count * sizeof *waits.items);
        has_statement = true;
        free(waits.items);
    }
    free(question);
    return NULL;
}

static void *watch(void *nothing)
{
    uint64_t last_activity = 0, since_ns = 0;
    for (;;) {
        nap(min_u64(max_u64(timeout_ms() / NAPS_IN_TIMEOUT, SHORTEST_NAP_MS), LONGEST_NAP_MS));
        pthread_mutex_lock(&mpi.lock);
        struct question *verdict = NULL;
        uint64_t activity, now_ns = monotonic_ns();
        // A debugger may be what keeps the call from finishing.
        if (!blocked_now(&activity) || activity != last_activity || is_stopped || debugger_state() != DEBUGGER_ABSENT) {
            last_activity = activity;
            since_ns = now_ns;
            withdraw();
        } else if ((now_ns - since_ns) / 1000000 >= timeout_ms()) {
            verdict = take_part(activity, (now_ns - since_ns) / 1000000);
        }
        is_ending = verdict != NULL;
        pthread_mutex_unlock(&mpi.lock);
        if (verdict)
            end_job(verdict->verdict);
    }
    return nothing;
}

void deadlock_watch(void)
{
    if (!timeout_ms() || mpi.world.is_spawned || !process.options.out_dir)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t watchdog;
    if (pthread_create(&watchdog, NULL, watch, NULL) == 0)
        watched_process = getpid();
    else
        log_note_once(NOTE_CHECK_OFF, "deadlock", 0,
                      "Deadlocks will not be found, because another thread could not be started");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void deadlock_stop_watching(void)
{
    if (watched_process != getpid() || is_ending)
        return;
    is_stopped = true;
    withdraw();
}
