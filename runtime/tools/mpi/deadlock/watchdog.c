// Each rank has a watchdog thread. Time only decides when it looks: once a call has lasted for the timeout, it posts a
// statement and tries to take the chair. common/run_directory/deadlock_board.h has the steps, and chair.c the rest.
//
// A rank keeps the findings that go with its statement. Once it has answered the chair's question, the verdict gets
// those reported even if the rank has moved since, as through a longjmp from a signal handler.
#include "runtime/tools/mpi/deadlock/watchdog.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/core/lock.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/services/doorbell/doorbell.h"
#include "runtime/tools/mpi/deadlock/blocked.h"
#include "runtime/tools/mpi/deadlock/chair.h"
#include "runtime/tools/mpi/deadlock/stillness.h"
#include "runtime/tools/mpi/deadlock/wording.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/stopwatch.h"

enum { SHORTEST_NAP_MS = 50, LONGEST_NAP_MS = 2000, NAPS_IN_TIMEOUT = 16, ENDING_LIMIT_MS = 60000 };
enum { MOST_BYTES_OF_ALL_COUNTS = 1 << 29 }; // since the chair holds those of every rank

struct blocked_call {
    uint32_t thread_number;
    stack_id stack;
    char *description;
};

// It guards the board, and is never held while the world is being stopped.
static struct lock board_lock = LOCK_INITIALIZER(LOCK_DEADLOCK_BOARD);
static struct deadlock_board board;
static bool has_left;
static _Atomic bool is_ending;
static pid_t watched_process;

// The rest is the watchdog's own.
static struct statement statement; // it has no calls while the rank has none on the board
static VECTOR(struct blocked_call) blocked_calls;
static uint64_t answered_question, rings_heard;
static bool is_chair;

static uint64_t timeout_ms(void)
{
    return process.options.deadlock_timeout * 1000ULL;
}

static uint64_t nap_ms(void)
{
    return min_u64(max_u64(timeout_ms() / NAPS_IN_TIMEOUT, SHORTEST_NAP_MS), LONGEST_NAP_MS);
}

// After the rank has left the board the process is about to end, or to be replaced, so the watchdog's work is over.
static void lock_board(void)
{
    lock_acquire(&board_lock);
    if (!has_left)
        return;
    lock_release(&board_lock);
    for (;;)
        pause();
}

// ---- Statements

// The calls of a busy thread come and go, and are left out.
static void state_calls(const struct stillness *seen)
{
    while (blocked_calls.count)
        free(blocked_calls.items[--blocked_calls.count].description);
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        const struct mpi_frame *frame = thread->frame;
        if (!frame || (seen->obstacle && frame->clock != seen->oldest_call &&
                       stopwatch_since(frame->start_ns) / NS_PER_MS < timeout_ms()))
            continue;
        blocked_state_call(&statement, frame);
        *VECTOR_PUSH(&blocked_calls) =
            (struct blocked_call){frame->thread->number, call_stack_capture(frame->thread, 0, 0),
                                  wording_of_call(&statement, statement.calls.count - 1)};
    }
}

// Returns false if the rank is no longer as it was seen.
static bool make_statement(const struct stillness *seen, uint64_t question)
{
    world_stop();
    lock_acquire(&mpi.lock);
    exchange_read(); // a mismatch may be the cause
    struct stillness now = stillness_now(false);
    bool is_as_seen =
        now.oldest_call == seen->oldest_call && (seen->obstacle || (!now.obstacle && now.activity == seen->activity));
    if (is_as_seen) {
        statement_clear(&statement);
        statement.head =
            (struct statement_head){mpi.world.rank, mpi.world.size, seen->obstacle, seen->activity, question, 0};
        if (mpi.ledger.counts.count * sizeof(struct message_count) <= MOST_BYTES_OF_ALL_COUNTS / (size_t)mpi.world.size)
            blocked_state_counts(&statement);
        else
            statement.head.obstacle = OBSTACLE_LOST_COUNT;
        state_calls(seen);
    }
    lock_release(&mpi.lock);
    for (size_t i = 0; is_as_seen && i < blocked_calls.count; i++) {
        char *place = stack_describe_caller(blocked_calls.items[i].stack);
        snprintf(statement.calls.items[i].place, PLACE_SIZE, "%s", place ? place : "");
        free(place);
    }
    world_resume();
    return is_as_seen;
}

static void post_statement(void)
{
    size_t size = 0;
    char *bytes = statement_encode(&statement, &size);
    lock_board();
    // What cannot be posted, as on a full disk, the rank can still tell the user itself.
    if (board.has_seat && !deadlock_board_post_statement(&board, bytes, size) && !is_chair) {
        chair_take(NULL);
        is_chair = true;
    }
    lock_release(&board_lock);
    free(bytes);
}

static void withdraw(void)
{
    lock_board();
    if (deadlock_board_withdraw(&board))
        doorbell_ring();
    lock_release(&board_lock);
    is_chair = false;
    statement_clear(&statement);
}

// ---- The end of the job

static struct thread *thread_numbered(uint32_t number)
{
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        if (thread->number == number)
            return thread;
    return world_threads();
}

static void report(const struct blocked_call *call, const char *cycle)
{
    char *headline = xasprintf("Deadlock in %s", call->description);
    finding_report(
        thread_numbered(call->thread_number),
        &(struct finding){.kind = FINDING_MPI_DEADLOCK, .stack = call->stack, .headline = headline, .detail = cycle});
    free(headline);
}

// No rank exits before all records are whole, because the launcher then kills the others. The chair's finding is in its
// record before any other rank hears of the verdict.
static _Noreturn void end_job(const char *cycle)
{
    world_stop();
    is_ending = true;
    for (size_t i = 0; i < blocked_calls.count; i++)
        report(&blocked_calls.items[i], cycle);
    if (board.has_chair) {
        deadlock_board_announce(&board, answered_question, cycle);
        doorbell_ring();
    }
    process_finish_tools(thread_numbered(blocked_calls.items[0].thread_number),
                         &(struct ending){.kind = ENDING_ABORTED, .code = EXIT_DEADLOCK});
    deadlock_board_leave_together(&board, mpi.world.size, ENDING_LIMIT_MS);
    _exit(EXIT_DEADLOCK);
}

// ---- Watching

// Returns the question that is open, or 0. Ranks may wait for hours while another works, so they touch the board only
// when they begin to wait and when the doorbell has rung.
static uint64_t listen_to_chair(bool begins_to_wait)
{
    static uint64_t question;
    if (is_chair)
        return chair_question();
    uint64_t rings = board.has_seat ? doorbell_rings() : rings_heard;
    if (rings == rings_heard && !begins_to_wait)
        return question;
    rings_heard = rings;
    char *verdict = NULL;
    lock_board();
    question = board.has_seat ? deadlock_board_read_announcement(&board, &verdict) : 0;
    if (!question && (begins_to_wait || statement.calls.count) &&
        (!board.has_seat || deadlock_board_take_chair(&board))) {
        chair_take(board.has_seat ? &board : NULL);
        is_chair = true;
    }
    lock_release(&board_lock);
    if (question != answered_question)
        answered_question = 0;
    if (verdict && answered_question)
        end_job(verdict);
    free(verdict);
    return question;
}

static void preside(uint64_t elapsed_ms)
{
    lock_board();
    struct ruling ruling = chair_step(&statement, elapsed_ms);
    lock_release(&board_lock);
    if (ruling.cycle)
        end_job(ruling.cycle);
    if (!ruling.remark)
        return;
    world_stop(); // so that no thread forks while the log is locked
    log_and_tell_user(ruling.remark);
    world_resume();
    free(ruling.remark);
}

static struct stillness look(bool asks_kernel)
{
    lock_acquire(&mpi.lock);
    struct stillness now = stillness_now(asks_kernel);
    lock_release(&mpi.lock);
    return now;
}

// For a rank whose oldest call has lasted for the timeout. `seen` is the last look, and `is_quiet` says that nothing
// else in the rank has moved for that long either.
static void take_part(const struct stillness *seen, bool is_quiet, uint64_t elapsed_ms)
{
    static enum obstacle stated_obstacle;
    // The look must come after the question.
    uint64_t question = listen_to_chair(!statement.calls.count);
    struct stillness now = look(true);
    if (now.oldest_call != seen->oldest_call)
        return;
    if (!now.obstacle && (!is_quiet || now.activity != seen->activity))
        now.obstacle = mpi.world.has_concurrent_calls ? OBSTACLE_THREAD : OBSTACLE_PROGRESS;
    if (!statement.calls.count || now.obstacle != stated_obstacle ||
        (!now.obstacle && now.activity != statement.head.activity) ||
        (question && question != statement.head.question)) {
        if (!make_statement(&now, question))
            return;
        stated_obstacle = now.obstacle;
        answered_question = question;
        post_statement();
    }
    if (is_chair)
        preside(elapsed_ms);
}

static void *watch(void *nothing)
{
    struct stillness last = {0};
    for (uint64_t waited_ms = 0, quiet_ms = 0;;) {
        uint64_t before_ms = monotonic_ms();
        sleep_ms(nap_ms());
        // Time for which the whole process was stopped does not count.
        uint64_t elapsed_ms = min_u64(monotonic_ms() - before_ms, 4 * nap_ms());
        struct stillness now = look(false);
        if (!now.oldest_call || now.oldest_call != last.oldest_call)
            waited_ms = 0;
        else if (!now.is_interrupted)
            waited_ms += elapsed_ms;
        quiet_ms = now.activity == last.activity ? quiet_ms + elapsed_ms : 0;
        last = now;

        if (waited_ms >= timeout_ms())
            take_part(&now, quiet_ms >= timeout_ms(), elapsed_ms);
        else if (statement.calls.count || is_chair)
            withdraw();
        else if (answered_question)
            listen_to_chair(false);
    }
    return nothing;
}

void deadlock_watch(void)
{
    if (!timeout_ms())
        return;
    if (mpi.world.size > 1 && process.options.out_dir)
        deadlock_board_join(&board, process.options.out_dir, shown_rank(0), mpi.world.rank);
    watched_process = getpid();
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); // see mapped_file.h
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t watchdog;
    if (pthread_create(&watchdog, NULL, watch, NULL) != 0)
        log_note_once(NOTE_CHECK_OFF, "deadlock", 0,
                      "Deadlocks will not be found, because another thread could not be started");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void deadlock_stop_watching(void)
{
    if (watched_process != getpid() || is_ending)
        return;
    lock_acquire(&board_lock);
    if (deadlock_board_withdraw(&board))
        doorbell_ring();
    deadlock_board_leave(&board);
    has_left = true;
    lock_release(&board_lock);
}
