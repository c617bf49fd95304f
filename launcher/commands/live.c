// The command lines of `status` and `control`, and how they show the ranks' answers, with alike ranks grouped.
#include "launcher/commands/live.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "common/run_directory/requests.h"
#include "launcher/commands/live_request.h"
#include "launcher/support/message.h"

#define SHARED_OPTIONS                                                                                                 \
    "  --ranks=SET         only these ranks, such as 0,4-7\n"                                                          \
    "  --timeout=SECONDS   how long to wait for answers [10]\n"

static const char status_help[] =
    "Usage: mpigrind status DIR [options]\n\n"
    "Shows what each rank of a live job is doing, and its findings so far. DIR is the job's run directory.\n\n"
    "  --json              one object for each rank\n" SHARED_OPTIONS;

static const struct {
    const char *name, *help;
} commands[] = {
    {"instrumentation on", "start counting, as after --instr-atstart=no"},
    {"instrumentation off", "stop counting"},
    {"zero", "drop the counts so far"},
    {"dump", "save the counts so far as a phase, and start the next"},
    {"leak-check", "look for leaks now"},
    {"backtrace", "show each thread's stack"},
    {"continue", "go on, if waiting for GDB after --vgdb-error"},
};

struct live_line {
    const char *directory, *command, *ranks;
    long timeout_seconds;
    bool wants_json, wants_help;
};

static struct live_line parse_line(const char *name, char *const *words)
{
    struct live_line line = {.timeout_seconds = LIVE_DEFAULT_TIMEOUT_SECONDS};
    for (const char *word; (word = *words); words++) {
        struct options options = {0};
        char *error = NULL;
        if (equal(word, "--help") || equal(word, "-h")) {
            line.wants_help = true;
        } else if (equal(word, "--json") && equal(name, "status")) {
            line.wants_json = true;
        } else if (has_prefix(word, "--ranks=")) {
            if (options_apply(&options, word, &error) != OPTION_TAKEN)
                refuse(EXIT_OWN_FAILURE, "%s", error);
            line.ranks = options.ranks;
        } else if (has_prefix(word, "--timeout=")) {
            line.timeout_seconds = live_timeout_in(word);
        } else if (*word == '-') {
            refuse(EXIT_OWN_FAILURE, "unknown option %s; see mpigrind %s --help", word, name);
        } else if (!line.directory) {
            line.directory = word;
        } else {
            line.command = line.command ? text_of("%s %s", line.command, word) : word;
        }
    }
    return line;
}

typedef VECTOR(long) rank_list;

// Such as "ranks 0-3,8".
static void print_ranks(const rank_list *ranks)
{
    fputs(ranks->count == 1 ? "rank " : "ranks ", stdout);
    for (size_t first = 0, last = 0; first < ranks->count; first = ++last) {
        while (last + 1 < ranks->count && ranks->items[last + 1] == ranks->items[last] + 1)
            last++;
        printf(last == first ? "%s%ld" : "%s%ld-%ld", first ? "," : "", ranks->items[first], ranks->items[last]);
    }
}

// One line stays beside its ranks, and several go under them.
static void print_text(const char *text)
{
    bool is_one_line = strcspn(text, "\n") + 1 >= strlen(text);
    fputs(is_one_line ? ":" : ":\n", stdout);
    while (*text) {
        int length = (int)strcspn(text, "\n");
        printf("%s%.*s\n", is_one_line ? " " : "  ", length, text);
        text += length + (text[length] != 0);
    }
}

static void print_grouped(const rank_replies *replies)
{
    struct group {
        const char *text;
        rank_list ranks;
    } *groups = xcalloc(replies->count, sizeof *groups);
    size_t count = 0;
    struct map by_text = {0};
    for (const struct rank_reply *reply = replies->items; reply < replies->items + replies->count; reply++) {
        uint64_t key = hash_bytes(reply->text, strlen(reply->text));
        if (!map_get(&by_text, key))
            map_put(&by_text, key, ++count);
        struct group *group = &groups[map_get(&by_text, key) - 1];
        group->text = reply->text;
        *VECTOR_PUSH(&group->ranks) = reply->rank;
    }
    for (size_t i = 0; i < count; i++) {
        print_ranks(&groups[i].ranks);
        print_text(groups[i].text);
        free(groups[i].ranks.items);
    }
    map_clear(&by_text);
    free(groups);
}

static void split_status(const char *text, const char *lines[STATUS_LINE_COUNT])
{
    for (size_t i = 0; i < STATUS_LINE_COUNT; i++) {
        int length = (int)strcspn(text, "\n");
        lines[i] = text_of("%.*s", length, text);
        text += length + (text[length] != 0);
    }
}

static const char *describe_status(const char *text)
{
    const char *lines[STATUS_LINE_COUNT];
    split_status(text, lines);
    const char *state = lines[STATUS_STATE];
    if (*lines[STATUS_CALL])
        state = equal(state, LIVE_IN_MPI) ? "in " : text_of("%s, in ", state);
    return text_of("%s%s%s%s; %s error%s and %s warning%s so far", state, lines[STATUS_CALL],
                   *lines[STATUS_PLACE] ? ", at " : "", lines[STATUS_PLACE], lines[STATUS_ERRORS],
                   equal(lines[STATUS_ERRORS], "1") ? "" : "s", lines[STATUS_WARNINGS],
                   equal(lines[STATUS_WARNINGS], "1") ? "" : "s");
}

static void print_json_member(const char *key, const char *text)
{
    printf(", \"%s\": %s", key, *text ? "\"" : "null");
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        printf(*next < ' ' || *next == '"' || *next == '\\' ? "\\u%04x" : "%c", *next);
    fputs(*text ? "\"" : "", stdout);
}

static void print_json(const rank_replies *replies)
{
    static const char *const states[] = {[RANK_NOT_STARTED] = "not started",
                                         [RANK_UNCHECKED] = "unchecked",
                                         [RANK_ENDED] = "ended",
                                         [RANK_SILENT] = "no answer",
                                         [RANK_REFUSED] = "no answer"};
    puts("{\"ranks\": [");
    for (const struct rank_reply *reply = replies->items; reply < replies->items + replies->count; reply++) {
        printf("  {\"rank\": %ld", reply->rank);
        if (reply->state == RANK_ANSWERED) {
            const char *lines[STATUS_LINE_COUNT];
            split_status(reply->text, lines);
            print_json_member("state", lines[STATUS_STATE]);
            print_json_member("call", lines[STATUS_CALL]);
            print_json_member("place", lines[STATUS_PLACE]);
            printf(", \"errors\": %llu, \"warnings\": %llu", strtoull(lines[STATUS_ERRORS], NULL, 10),
                   strtoull(lines[STATUS_WARNINGS], NULL, 10));
        } else {
            print_json_member("state", states[reply->state]);
            print_json_member("detail", reply->text);
        }
        puts(reply + 1 < replies->items + replies->count ? "}," : "}");
    }
    puts("]}");
}

static size_t count_in_state(const rank_replies *replies, enum rank_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < replies->count; i++)
        count += replies->items[i].state == state;
    return count;
}

int status_main(char *const *words)
{
    struct live_line line = parse_line("status", words);
    if (line.wants_help)
        return fputs(status_help, stdout) < 0;
    if (!line.directory || line.command)
        refuse(EXIT_OWN_FAILURE, "status takes one run directory; see mpigrind status --help");
    rank_replies replies = live_request(line.directory, "status", line.ranks, line.timeout_seconds);
    for (size_t i = 0; i < replies.count && !line.wants_json; i++)
        if (replies.items[i].state == RANK_ANSWERED)
            replies.items[i].text = describe_status(replies.items[i].text);
    (line.wants_json ? print_json : print_grouped)(&replies);
    bool has_failed = count_in_state(&replies, RANK_SILENT) || count_in_state(&replies, RANK_REFUSED);
    free(replies.items);
    return has_failed;
}

static int print_control_help(void)
{
    puts("Usage: mpigrind control DIR [options] COMMAND\n\n"
         "Commands the ranks of a live job. DIR is the job's run directory.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-19s %s\n", commands[i].name, commands[i].help);
    return printf("  %-19s %s\n\n" SHARED_OPTIONS, "help", "show this") < 0;
}

int control_main(char *const *words)
{
    struct live_line line = parse_line("control", words);
    if (line.wants_help || (line.directory && equal(line.command ? line.command : line.directory, "help")))
        return print_control_help();
    if (!line.command)
        refuse(EXIT_OWN_FAILURE, "control takes a run directory and a command; see mpigrind control --help");
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        is_known |= equal(line.command, commands[i].name);
    if (!is_known)
        refuse(EXIT_OWN_FAILURE, "'%s' is not a command; see mpigrind control --help", line.command);
    rank_replies replies = live_request(line.directory, line.command, line.ranks, line.timeout_seconds);
    print_grouped(&replies);
    size_t answered = count_in_state(&replies, RANK_ANSWERED);
    bool has_failed = !answered || answered + count_in_state(&replies, RANK_UNCHECKED) < replies.count;
    free(replies.items);
    return has_failed;
}
