// Follows the rank records as they grow, to count the ranks at work and their findings.
#include "launcher/job/progress.h"

#include <fcntl.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "common/formats/record_file.h"
#include "common/run_directory/names.h"
#include "launcher/job/records.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

enum { FIRST_LINE_SECONDS = 2, LONGEST_GAP_SECONDS = 60 };

struct tally {
    long started, finished, findings, with_findings;
};

static void add_record(struct tally *tally, int record, bool is_main_process)
{
    long findings = 0;
    bool has_ended = false;
    struct record_chunk chunk;
    for (uint64_t offset = 0; record_skim(record, &offset, &chunk);) {
        findings += chunk.type == RECORD_FINDING;
        has_ended = chunk.type == RECORD_END;
    }
    tally->started += is_main_process;
    tally->finished += is_main_process && has_ended;
    tally->findings += findings;
    tally->with_findings += findings > 0;
}

static struct tally read_tally(const char *directory)
{
    struct tally tally = {0};
    name_list paths = records_list(directory);
    for (size_t i = 0; i < paths.count; i++) {
        int record = open(paths.items[i], O_RDONLY | O_CLOEXEC);
        if (record >= 0) {
            add_record(&tally, record, equal(strchr(base_name(paths.items[i]), '.'), RECORD_SUFFIX));
            close(record);
        }
    }
    name_list_free(&paths);
    return tally;
}

static const char *counted(long count, const char *noun)
{
    return text_of("%ld %s%s", count, noun, count == 1 ? "" : "s");
}

static void print_line(const char *directory, long seconds)
{
    struct tally tally = read_tally(directory);
    say("%ld:%02ld  %s running%s, %s", seconds / 60, seconds % 60, counted(tally.started - tally.finished, "rank"),
        tally.finished ? text_of(", %ld finished", tally.finished) : "",
        tally.findings ? text_of("%s so far on %s (see %s)", counted(tally.findings, "finding"),
                                 counted(tally.with_findings, "rank"), directory)
                       : "no findings so far");
}

// Not in the background, and not while the program edits a line or draws on the screen.
static bool has_plain_terminal(void)
{
    struct termios modes;
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON);
}

bool progress_wait(struct child *child, const char *directory, bool is_shown)
{
    time_t start = time(NULL);
    int gap = FIRST_LINE_SECONDS;
    bool was_ending = child->ending_signal;
    while (!child_wait(child, gap)) {
        if (child->wants_summary || (child->ending_signal && !was_ending))
            return false;
        if (is_shown && !child->ending_signal && has_plain_terminal())
            print_line(directory, time(NULL) - start);
        gap = (int)min_u64(2 * gap, LONGEST_GAP_SECONDS);
    }
    return true;
}
