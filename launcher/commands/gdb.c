// Starts GDB with a second mpigrind as its remote target. That one relays between GDB's pipe and the rank's files.
#include "launcher/commands/gdb.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/run_directory/file_pipe.h"
#include "common/run_directory/requests.h"
#include "launcher/commands/arguments.h"
#include "launcher/commands/live_request.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

static const char usage[] = "Usage: mpigrind gdb DIR --rank=R [options] [GDB's options]\n\n"
                            "Attaches GDB to one rank of a live job. DIR is the job's run directory.\n\n";

struct gdb_line {
    const char *directory, *program;
    long rank, timeout_seconds;
    bool is_pipe;
    string_list passed;
};

static _Noreturn void refuse_rank(const char *word)
{
    refuse(EXIT_OWN_FAILURE, "%s: expected one rank, such as --rank=3", word);
}

static struct gdb_line parse_line(int argc, char **argv)
{
    struct gdb_line line = {.program = "gdb"};
    const char *rank = NULL, *timeout = NULL, *is_pipe = NULL;
    const struct flag flags[] = {
        {"--rank", "=R", &rank, "which; it may be left out if there is only one"},
        {"--gdb", "=PROGRAM", &line.program, "the GDB to start [gdb]"},
        {"--timeout", "=SECONDS", &timeout, "how long either side waits for a sign of the other [10]"},
        {"--pipe", "", &is_pipe, "start no GDB, and be the command for its `target remote | COMMAND`"},
        {0},
    };
    argc = arguments_parse(usage, flags, UNKNOWN_FLAGS_ARE_OPERANDS, argc, argv);
    if ((line.rank = number_in(rank)) < 0 && rank)
        refuse_rank(text_of("--rank=%s", rank));
    line.timeout_seconds = live_timeout_in(timeout);
    line.is_pipe = is_pipe;
    for (int i = 0; i < argc; i++) {
        if (has_prefix(argv[i], "--rank")) // the other commands' --ranks is an easy slip
            refuse_rank(argv[i]);
        if (i)
            words_add(&line.passed, argv[i]);
    }
    if (!argc)
        refuse(EXIT_OWN_FAILURE, "gdb takes a run directory; see mpigrind gdb --help");
    if (argv[0][0] == '-')
        refuse(EXIT_OWN_FAILURE, "GDB's own options, such as %s, go after the run directory", argv[0]);
    line.directory = argv[0];
    long size = live_rank_count(line.directory);
    if (line.rank < 0 && size > 1)
        refuse(EXIT_OWN_FAILURE, "the job has %ld ranks; choose one with --rank=R", size);
    if (line.rank >= size)
        refuse(EXIT_OWN_FAILURE, "there is no rank %ld: the job has %ld rank%s", line.rank, size, size > 1 ? "s" : "");
    line.rank = line.rank < 0 ? 0 : line.rank;
    return line;
}

// Returns the first line of the answer.
static const char *ask(const struct gdb_line *line, const char *command)
{
    rank_replies replies = live_request(line->directory, command, text_of("%ld", line->rank), line->timeout_seconds);
    struct rank_reply reply = *replies.items;
    free(replies.items);
    const char *text = text_of("%.*s", (int)strcspn(reply.text, "\n"), reply.text);
    if (reply.state != RANK_ANSWERED)
        refuse(EXIT_FAILURE, "cannot attach to rank %ld: %s", line->rank, text);
    return text;
}

// ---- The relay

static struct run_path session;
static volatile sig_atomic_t is_interrupted;

static void note_interruption(int number)
{
    is_interrupted = number;
}

static void remove_session(void)
{
    session_remove(session);
}

// Returns false once GDB has gone.
static bool relay_once(struct file_pipe *pipe)
{
    static char bytes[FILE_PIPE_LARGEST_FRAME];
    file_pipe_beat(pipe);
    size_t size = file_pipe_receive(pipe, bytes);
    if (size && (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0))
        return false;
    struct pollfd from_gdb = {.fd = STDIN_FILENO, .events = POLLIN};
    if (ppoll(&from_gdb, 1, &(struct timespec){.tv_nsec = size ? 0 : 1000 * file_pipe_nap_us(pipe)}, NULL) <= 0)
        return true;
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got > 0)
        file_pipe_send(pipe, bytes, got);
    return got > 0;
}

static int relay(const struct gdb_line *line)
{
    if (!session_make(line->directory, &session))
        refuse(EXIT_OWN_FAILURE, "cannot write in %s: %s", records_folder(line->directory).text, strerror(errno));
    atexit(remove_session);
    message_on_refusal(remove_session);
    int in = -1, out = -1;
    session_open(session, SESSION_RELAY, &in, &out);
    if (in < 0 || out < 0)
        refuse(EXIT_OWN_FAILURE, "cannot write in %s: %s", session.text, strerror(errno));
    ask(line, text_of(LIVE_ATTACH " %ld %s", line->timeout_seconds, base_name(session.text)));

    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        signal(endings[i], note_interruption);
    struct file_pipe pipe;
    file_pipe_start(&pipe, in, out, line->timeout_seconds);
    while (pipe.state == FILE_PIPE_OPEN && !is_interrupted && relay_once(&pipe))
        continue;
    file_pipe_hang_up(&pipe);
    close(in);
    close(out);
    if (pipe.state == FILE_PIPE_SILENT)
        refuse(EXIT_FAILURE, "no sign of rank %ld for %ld s: it was killed or stopped, or its disk is full", line->rank,
               line->timeout_seconds);
    if (pipe.state == FILE_PIPE_BROKEN)
        refuse(EXIT_FAILURE, "lost rank %ld: %s: %s", line->rank, session.text, strerror(pipe.error));
    return 0;
}

// ---- Starting GDB

static const char *quoted_for_shell(const char *word)
{
    const char *quoted = "'";
    for (size_t length = 0; *word; word += length + (word[length] != 0)) {
        length = strcspn(word, "'");
        quoted = text_of("%s%.*s%s", quoted, (int)length, word, word[length] ? "'\\''" : "");
    }
    return text_of("%s'", quoted);
}

static void add_command(string_list *words, const char *command)
{
    words_add(words, "-ex");
    words_add(words, command);
}

int gdb_main(int argc, char **argv)
{
    struct gdb_line line = parse_line(argc, argv);
    if (line.is_pipe)
        return relay(&line);
    const char *executable = ask(&line, LIVE_PROGRAM);

    string_list command = {0};
    words_add(&command, line.program);
    words_add(&command, "-q");
    // Otherwise GDB fetches the binaries from the rank, which is slower.
    if (!access(executable, R_OK))
        add_command(&command, "set sysroot /");
    add_command(&command, "set remotetimeout 600");
    // While GDB has a pipe from the relay's stderr, it looks there after every byte that it reads.
    int errors = dup(STDERR_FILENO);
    const char *redirection = errors > STDERR_FILENO && errors <= 9 ? text_of(" 2>&%d", errors) : "";
    add_command(&command, text_of("target remote | exec %s gdb --pipe --rank=%ld --timeout=%ld %s%s",
                                  quoted_for_shell(own_command()), line.rank, line.timeout_seconds,
                                  quoted_for_shell(path_absolute(line.directory)), redirection));
    words_add_all(&command, &line.passed);
    execvp(line.program, words_argv(&command));
    refuse(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s; install GDB, or name one with --gdb",
           line.program, strerror(errno));
}
