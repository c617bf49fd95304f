// Follows the rank records as they grow, to count the ranks at work and their findings.
#include "launcher/job/progress.h"

#include <dirent.h>
#include <fcntl.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "common/formats/record_file.h"
#include "launcher/job/run_directory.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

enum { FIRST_LINE_SECONDS = 2, LONGEST_GAP_SECONDS = 60 };

struct tally {
    long started, finished, findings, with_findings;
};

static void add_record(struct tally *tally, int record)
{
    long findings = 0;
    bool has_ended = false;
    struct record_chunk chunk;
    for (uint64_t offset = 0; record_skim(record, &offset, &chunk);) {
        findings += chunk.type == RECORD_FINDING;
        has_ended = chunk.type == RECORD_END;
    }
    tally->started++;
    tally->finished += has_ended;
    tally->findings += findings;
    tally->with_findings += findings > 0;
}

static struct tally read_tally(const char *directory)
{
    struct tally tally = {0};
    DIR *records = opendir(run_directory_file(directory, ""));
    for (const struct dirent *entry; records && (entry = readdir(records));) {
        const char *suffix = strchr(entry->d_name, '.');
        int record = suffix && equal(suffix, ".rec") ? openat(dirfd(records), entry->d_name, O_RDONLY | O_CLOEXEC) : -1;
        if (record >= 0) {
            add_record(&tally, record);
            close(record);
        }
    }
    if (records)
        closedir(records);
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
