// The table of Valgrind's other options, as of its version 3.27. docs/from-valgrind.md lists them.
#include "launcher/command_line/valgrind_options.h"

#include <fnmatch.h>

#include "launcher/support/words.h"

// Both are patterns for fnmatch(), with its extension @(a|b). An option with no "=" has the value "".
struct row {
    const char *names, *values;
    enum valgrind_verdict verdict;
    const char *text; // the reason, or the whole of the new word
};

#define NUMBER "@(+([0-9])|0[xX]+([0-9a-fA-F]))"
#define SWITCH "@(no|yes)"
#define TEXT "?*"
#define OFF "@(no|none|0)"
// clang-format off
#define NEEDLESS(names, values) {"--@(" names ")", values, VALGRIND_NEEDLESS, NULL}
#define RESPELT(name, value, word) {"--" name, value, VALGRIND_RESPELT, word}
#define IGNORED(names, values, why) {"--@(" names ")", values, VALGRIND_IGNORED, why}
#define REFUSED(names, why) {"--@(" names ")", "*", VALGRIND_REFUSED, why}
// One that asks for nothing while it is off.
#define REFUSED_UNLESS(values, names, why) NEEDLESS(names, values), REFUSED(names, why)

// The first row that fits decides.
static const struct row rows[] = {
    RESPELT("simulate-cache", "yes", "--cache-sim=yes"), RESPELT("simulate-cache", "no", "--cache-sim=no"),
    RESPELT("instr-at-start", "yes", "--instr-atstart=yes"), RESPELT("instr-at-start", "no", "--instr-atstart=no"),
    RESPELT("workaround-gcc296-bugs", "yes", "--ignore-range-below-sp=1024-1"),
    NEEDLESS("workaround-gcc296-bugs", "no"),
    RESPELT("vgdb-stop-at", "startup", "--vgdb-error=0"),
    REFUSED_UNLESS("none", "vgdb-stop-at", "a rank can wait for GDB only at its start or at a finding; see --vgdb-error"),

    // mpigrind has no such limit, or always does the thorough thing.
    NEEDLESS("error-limit|keep-debuginfo|read-var-info|sigill-diagnostics", SWITCH),
    NEEDLESS("max-stackframe|max-threads|max-guard-pages|merge-recursive-frames", NUMBER),
    NEEDLESS("smc-check", "@(none|stack|all|all-non-file)"),
    NEEDLESS("expensive-definedness-checks", "@(no|auto|yes)"),
    NEEDLESS("px-default|px-file-backed|vex-*", TEXT),
    // These tune parts of Valgrind that mpigrind does not have, or are for other systems.
    NEEDLESS("fair-sched", "@(no|yes|try)"),
    NEEDLESS("resync-filter", "@(no|yes|verbose)"),
    NEEDLESS("dsymutil|show-emwarns|enable-debuginfod|command-line-only|xtree-compress-strings", SWITCH),
    NEEDLESS("input-fd|vgdb-poll|scheduling-quantum|num-transtab-sectors|avg-transtab-entry-size|aspace-minaddr|"
             "valgrind-stacksize|unw-stack-scan-thresh|unw-stack-scan-frames|sanity-level|core-redzone-size", NUMBER),
    NEEDLESS("vgdb-prefix|sim-hints|kernel-variant|xtree-memory-file|xtree-leak-file", TEXT),
    // A profile has one layout, with costs by line and by whole calling context.
    NEEDLESS("dump-line|compress-strings|compress-pos|compress-mangled|combine-dumps|skip-direct-rec", SWITCH),
    NEEDLESS("separate-callers|separate-recs", NUMBER),
    NEEDLESS("separate-callers+([0-9])|separate-recs+([0-9])", TEXT),
    NEEDLESS("dump-instr|dump-bb|collect-jumps|trace-jump", "no"),
    IGNORED("dump-instr|dump-bb", "yes", "costs are kept by line"),
    IGNORED("collect-jumps|trace-jump", "yes", "jumps are not recorded; --branch-sim=yes counts them by line"),

    REFUSED("log-socket|xml-socket", "ranks open no connection; use --log-fd or --xml-fd, or a file"),
    REFUSED("debuginfo-server", "debug information comes from local files only; see --extra-debuginfo-path"),
    REFUSED("require-text-symbol", "mpigrind itself says when it cannot find a function that it needs"),
    REFUSED("fn-skip", "every function keeps its own costs; mpigrind report --tree shows them by caller"),
    REFUSED_UNLESS(OFF, "allow-mismatched-debuginfo", "debug information of another build would give wrong lines"),
    REFUSED_UNLESS(OFF, "modify-fds", "the program gets the descriptors that the kernel gives it; see --track-fds"),
    REFUSED_UNLESS(OFF, "vgdb-shadow-registers", "GDB is given no shadow registers; see its monitor commands"),
    REFUSED_UNLESS(OFF, "xtree-memory|xtree-leak", "mpigrind writes no execution trees; see mpigrind export --help"),
    REFUSED_UNLESS(OFF, "dump-every-bb", "blocks are not counted; use --dump-after, or mpigrind control DIR dump"),
    REFUSED_UNLESS(OFF, "collect-bus|collect-systime|collect-alloc", "the profile has no such event"),
    REFUSED_UNLESS(OFF, "simulate-wb|simulate-hwpref", "the cache model has neither write-backs nor a prefetcher"),
    REFUSED_UNLESS("yes", "skip-plt", "a call through the PLT always counts as a call of its target"),
    REFUSED_UNLESS(OFF, "stats|trace-@(flags|notbelow|notabove|syscalls|signals|symtab|symtab-patt|cfi|redir|sched|malloc)|"
                   "profile-@(flags|interval|heap)|debug-dump|dump-error|wait-for-gdb|sym-offsets|progress-interval|"
                   "ct-verbose*|ct-vstart|help-debug|help-dyn-options", "it is for debugging Valgrind itself"),
    {"-d", "", VALGRIND_REFUSED, "it is for debugging Valgrind itself"},
};
// clang-format on

struct valgrind_option valgrind_option_find(const char *word)
{
    enum { LONGEST_NAME = 64, LONGEST_VALUE = 4096 }; // fnmatch() recurses
    size_t length = strcspn(word, "=");
    const char *name = text_of("%.*s", (int)length, word), *value = word + length + (word[length] == '=');
    bool is_known = false;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows) && length <= LONGEST_NAME; row++) {
        if (fnmatch(row->names, name, FNM_EXTMATCH) != 0)
            continue;
        is_known = true;
        if (strlen(value) > LONGEST_VALUE || fnmatch(row->values, value, FNM_EXTMATCH) != 0)
            continue;
        const char *text = row->verdict == VALGRIND_IGNORED   ? text_of("%s has no effect: %s", word, row->text)
                           : row->verdict == VALGRIND_REFUSED ? text_of("%s is Valgrind's alone: %s", word, row->text)
                                                              : row->text;
        return (struct valgrind_option){row->verdict, text};
    }
    if (is_known)
        return (struct valgrind_option){VALGRIND_REFUSED, text_of("%s: Valgrind's %s has no such value", word, name)};
    return (struct valgrind_option){VALGRIND_UNKNOWN, NULL};
}
