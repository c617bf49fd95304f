// The command lines of `status` and `control`, and how they show the ranks' answers, with alike ranks grouped.
#include "launcher/commands/live.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "common/formats/escaping.h"
#include "common/formats/rank_set.h"
#include "common/run_directory/requests.h"
#include "common/text.h"
#include "launcher/commands/arguments.h"
#include "launcher/commands/live_request.h"
#include "launcher/support/message.h"

static const char status_usage[] =
    "Usage: mpigrind status DIR [options]\n\n"
    "Shows what each rank of a live job is doing, and its findings so far. DIR is the job's run directory.\n\n";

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
    const char *directory, *command, *ranks, *json;
    long timeout_seconds;
};

static struct live_line parse_line(const char *usage, bool has_json, int argc, char **argv)
{
    struct live_line line = {0};
    const char *timeout = NULL;
    const struct flag flags[] = {
        {"--json", "", &line.json, "one object for each rank"},
        {"--ranks", "=SET", &line.ranks, "only these ranks, such as 0,4-7"},
        {"--timeout", "=SECONDS", &timeout, "how long to wait for answers [10]"},
        {0},
    };
    argc = arguments_parse(usage, has_json ? flags : flags + 1, REFUSE_UNKNOWN_FLAGS, argc, argv);
    char *error = NULL;
    if (line.ranks && options_apply(&(struct options){0}, text_of("--ranks=%s", line.ranks), &error) != OPTION_TAKEN)
        refuse(EXIT_OWN_FAILURE, "%s", error);
    line.timeout_seconds = live_timeout_in(timeout);
    line.directory = argc ? argv[0] : NULL;
    for (int i = 1; i < argc; i++)
        line.command = line.command ? text_of("%s %s", line.command, argv[i]) : argv[i];
    return line;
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
        number_list ranks;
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
        rank_set_print(stdout, &groups[i].ranks, SIZE_MAX);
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
    printf(", \"%s\": ", key);
    if (*text)
        put_escaped(stdout, text, ESCAPE_JSON);
    else
        fputs("null", stdout);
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

int status_main(int argc, char **argv)
{
    struct live_line line = parse_line(status_usage, true, argc, argv);
    if (!line.directory || line.command)
        refuse(EXIT_OWN_FAILURE, "status takes one run directory; see mpigrind status --help");
    rank_replies replies = live_request(line.directory, "status", line.ranks, line.timeout_seconds);
    for (size_t i = 0; i < replies.count && !line.json; i++)
        if (replies.items[i].state == RANK_ANSWERED)
            replies.items[i].text = describe_status(replies.items[i].text);
    (line.json ? print_json : print_grouped)(&replies);
    bool has_failed = count_in_state(&replies, RANK_SILENT) || count_in_state(&replies, RANK_REFUSED);
    free(replies.items);
    return has_failed;
}

static const char *control_usage(void)
{
    struct text usage;
    fputs("Usage: mpigrind control DIR [options] COMMAND\n\n"
          "Commands the ranks of a live job. DIR is the job's run directory.\n\n",
          text_open(&usage));
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(usage.stream, "  %-19s %s\n", commands[i].name, commands[i].help);
    fprintf(usage.stream, "  %-19s %s\n\n", "help", "show this");
    return text_keep(text_close(&usage));
}

int control_main(int argc, char **argv)
{
    struct live_line line = parse_line(control_usage(), false, argc, argv);
    if (line.directory && equal(line.command ? line.command : line.directory, "help"))
        parse_line(control_usage(), false, 2, (char *[]){"control", "--help"});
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
