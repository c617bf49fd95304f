// The names and steps of the search for a deadlock. deadlock_board.h lists the files.
#include "common/run_directory/deadlock_board.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/containers/map.h"
#include "common/run_directory/names.h"

#define STATEMENT_PREFIX "statement-"
#define RIVAL_PREFIX "rival-"

enum { FIRST_POLL_MS = 20, SLOWEST_POLL_MS = 500 };

static struct run_path seat_of(const struct deadlock_board *board, int rank)
{
    return run_path_in(board->folder, "seat-%d", rank);
}

static struct run_path statement_of(const struct deadlock_board *board, int rank)
{
    return run_path_in(board->folder, STATEMENT_PREFIX "%d", rank);
}

static struct run_path chair_of(const struct deadlock_board *board)
{
    return run_path_in(board->folder, "chair");
}

static struct run_path announcement_of(const struct deadlock_board *board)
{
    return run_path_in(board->folder, "announcement");
}

// ---- Processes

struct process_name {
    char text[HOST_NAME_MAX + 80];
};

// A pid means something only on its host and in its namespace.
static struct process_name name_of(long pid)
{
    char host[HOST_NAME_MAX + 1] = "", pid_namespace[40] = "";
    gethostname(host, sizeof host - 1);
    if (readlink("/proc/self/ns/pid", pid_namespace, sizeof pid_namespace - 1) < 0)
        *pid_namespace = '\0';
    struct process_name name;
    snprintf(name.text, sizeof name.text, "%ld %s %s\n", pid, host, pid_namespace);
    return name;
}

static uint64_t hash_name(const char *name)
{
    return hash_bytes(name, strlen(name));
}

// If the file names a process that is known to be gone, returns a hash of that name; otherwise 0.
static uint64_t dead_holder(struct run_path path)
{
    char *name = run_file_read(path, NULL);
    long pid = name ? strtol(name, NULL, 10) : 0;
    bool is_dead = pid > 0 && equal(name, name_of(pid).text) && kill((pid_t)pid, 0) != 0 && errno == ESRCH;
    uint64_t hash = is_dead ? hash_name(name) : 0;
    free(name);
    return hash;
}

static struct run_path own_rival_file(const struct deadlock_board *board)
{
    return run_path_in(board->folder, RIVAL_PREFIX "%016" PRIx64, hash_name(name_of(getpid()).text));
}

// ---- Joining and leaving

// An earlier job in the directory may have been killed. Only one process can succeed each of its ranks.
static bool inherit_seat(const struct deadlock_board *board, const char *name)
{
    uint64_t holder = dead_holder(seat_of(board, board->rank));
    if (!holder || !run_file_create(run_path_in(board->folder, "heir-%016" PRIx64, holder), name))
        return false;
    run_file_remove(statement_of(board, board->rank));
    if (dead_holder(chair_of(board)) == holder) {
        run_file_remove(announcement_of(board));
        run_file_remove(chair_of(board));
    }
    return run_file_replace(seat_of(board, board->rank), name, strlen(name));
}

void deadlock_board_join(struct deadlock_board *board, const char *directory, long first_rank, int rank)
{
    *board =
        (struct deadlock_board){.folder = run_path(directory, RECORD_FOLDER "/deadlock-%ld", first_rank), .rank = rank};
    struct process_name name = name_of(getpid());
    run_folder_make(board->folder);
    board->has_seat = run_file_create(seat_of(board, rank), name.text) || inherit_seat(board, name.text);
    board->is_rival = !board->has_seat && run_file_create(own_rival_file(board), name.text);
}

bool deadlock_board_withdraw(struct deadlock_board *board)
{
    bool had_chair = board->has_chair;
    if (board->has_statement)
        run_file_remove(statement_of(board, board->rank));
    if (had_chair) {
        run_file_remove(announcement_of(board));
        run_file_remove(chair_of(board));
    }
    board->has_statement = board->has_chair = false;
    return had_chair;
}

void deadlock_board_leave(struct deadlock_board *board)
{
    deadlock_board_withdraw(board);
    if (board->has_seat)
        run_file_remove(seat_of(board, board->rank));
    if (board->is_rival)
        run_file_remove(own_rival_file(board));
    board->has_seat = board->is_rival = false;
}

static void await_removal(struct run_path path, uint64_t deadline_ms)
{
    for (uint64_t pause = FIRST_POLL_MS; run_file_exists(path) && monotonic_ms() < deadline_ms;
         pause = min_u64(pause + pause / 4, SLOWEST_POLL_MS))
        sleep_ms(pause);
}

// The chair leaves last, and its announcement goes with it.
void deadlock_board_leave_together(struct deadlock_board *board, int world_size, uint64_t limit_ms)
{
    uint64_t deadline_ms = monotonic_ms() + limit_ms;
    bool waits_for_chair = board->has_seat && !board->has_chair;
    for (int rank = 0; board->has_chair && rank < world_size; rank++)
        if (rank != board->rank && !dead_holder(seat_of(board, rank)))
            await_removal(seat_of(board, rank), deadline_ms);
    deadlock_board_leave(board);
    if (waits_for_chair)
        await_removal(announcement_of(board), deadline_ms);
}

// ---- Every rank

bool deadlock_board_post_statement(struct deadlock_board *board, const void *bytes, size_t size)
{
    board->has_statement = true;
    return run_file_replace(statement_of(board, board->rank), bytes, size);
}

bool deadlock_board_take_chair(struct deadlock_board *board)
{
    return board->has_chair = run_file_create(chair_of(board), name_of(getpid()).text);
}

uint64_t deadlock_board_read_announcement(const struct deadlock_board *board, char **verdict)
{
    char *text = run_file_read(announcement_of(board), NULL), *rest = NULL;
    uint64_t question = text ? strtoull(text, &rest, 10) : 0;
    *verdict = question && rest[0] == '\n' && rest[1] ? xstrdup(rest + 1) : NULL;
    free(text);
    return question;
}

// ---- The chair

bool deadlock_board_has_statement(const struct deadlock_board *board, int rank)
{
    return run_file_exists(statement_of(board, rank));
}

void deadlock_board_list_statements(const struct deadlock_board *board, bool *has_statement, int world_size)
{
    name_list names = run_folder_list(board->folder);
    for (size_t i = 0; i < names.count; i++) {
        const char *number = after_prefix(names.items[i], STATEMENT_PREFIX);
        long rank = number ? strtol(number, NULL, 10) : -1;
        if (rank >= 0 && rank < world_size)
            has_statement[rank] = true;
    }
    name_list_free(&names);
}

char *deadlock_board_read_statement(const struct deadlock_board *board, int rank, size_t *size)
{
    return run_file_read(statement_of(board, rank), size);
}

bool deadlock_board_has_rivals(const struct deadlock_board *board)
{
    name_list names = run_folder_list(board->folder);
    bool has_rivals = !names.count; // the folder cannot be read, since it holds this rank's seat
    for (size_t i = 0; i < names.count && !has_rivals; i++)
        has_rivals = after_prefix(names.items[i], RIVAL_PREFIX) &&
                     !dead_holder(run_path_in(board->folder, "%s", names.items[i]));
    name_list_free(&names);
    return has_rivals;
}

void deadlock_board_announce(const struct deadlock_board *board, uint64_t question, const char *verdict)
{
    char *text = xasprintf("%" PRIu64 "\n%s", question, verdict);
    if (question)
        run_file_replace(announcement_of(board), text, strlen(text));
    else
        run_file_remove(announcement_of(board));
    free(text);
}

bool deadlock_board_claim_remark(const struct deadlock_board *board, uint64_t key)
{
    return run_file_create(run_path_in(board->folder, "remark-%016" PRIx64, key), "") || errno != EEXIST;
}
