// Tells the user's programs from the distribution's helpers, and sees that no program leaves mpigrind unnoticed.
#include "runtime/findings/children.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "common/compare.h"
#include "common/files.h"
#include "common/launchers.h"
#include "common/run_directory/others.h"
#include "common/run_directory/spare.h"
#include "runtime/findings/outfiles.h"
#include "runtime/findings/output.h"

// A process only moves down this list.
enum standing {
    STANDING_HELPER,
    STANDING_HOST, // a system program that has loaded a library of the user's, or one that the site preloads
    STANDING_PROGRAM,
};

static const struct options *const options = &process.options;
static enum standing standing;
static bool is_named; // the user named this very program, and it has started no other so far
static bool follows_exec, is_forked_copy, has_called_init, has_news;

static bool keeps_everything(void)
{
    return options->trace_children == CHILDREN_YES;
}

static bool is_system_file(const char *path)
{
    static const char *const folders[] = {"/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (has_prefix(path, folders[i]))
            return !has_prefix(path, "/usr/local/");
    return false;
}

static void record_standing(void)
{
    record_property(PROPERTY_HELPER, standing != STANDING_HELPER ? "" : is_named ? HELPER_IF_NOT_ALONE : HELPER_YES);
    record_property(PROPERTY_KEPT, has_called_init || keeps_everything() ? KEPT_ALL : KEPT_FINDINGS);
}

// A program's record exists from its start, so that it is missed if the process never ends.
static void open_files(void)
{
    if (keeps_everything())
        outfiles_open_all();
    else if (standing != STANDING_HELPER)
        outfile_open(OUTFILE_RECORD);
}

void children_start(bool is_after_exec)
{
    follows_exec = is_after_exec;
    is_named = !follows_exec && !process.is_script && !options->job;
    record_standing();
    open_files();
}

void children_forked(void)
{
    is_forked_copy = true;
    is_named = has_called_init = has_news = false;
    record_standing();
    open_files();
}

static void promote(enum standing new_standing)
{
    if (new_standing <= standing)
        return;
    standing = new_standing;
    record_standing();
    if (standing == STANDING_PROGRAM)
        outfiles_claim_for_program(follows_exec);
    open_files();
}

static bool exports(const struct module *module, const char *name)
{
    return module_find_symbol(module, name, &(struct symbol){0});
}

void children_module_loaded(const struct module *module)
{
    if (standing == STANDING_PROGRAM || module->role == ROLE_VDSO)
        return;
    // Through ctypes, a Python script can corrupt memory with nothing but the system's libraries.
    bool is_users = !is_system_file(module->path);
    if (module->is_executable ? is_users || exports(module, "Py_BytesMain") : exports(module, "PMPI_Init"))
        promote(STANDING_PROGRAM);
    else if (is_users || has_prefix(module->soname, "libpython"))
        promote(STANDING_HOST);
}

void children_mpi_started(void)
{
    if (has_called_init)
        return;
    has_called_init = true;
    standing = STANDING_PROGRAM;
    record_standing();
    outfiles_claim_for_mpi();
}

void children_keep_output(void)
{
    has_news = true;
    outfiles_open_all();
}

// ---- Programs that are not followed

static void note_other(enum other_kind kind, const char *text)
{
    if (!options->out_dir || others_add(options->out_dir, options->rank, kind, text) || kind == OTHER_HELPER)
        return;
    char *spare = options->spare ? spare_make(options->spare, options->job) : NULL;
    if (spare)
        others_add(spare, options->rank, kind, text);
    free(spare);
}

static void note_unchecked(enum other_kind kind, const char *path, const char *why)
{
    char *text = xasprintf("%s ran outside mpigrind, %s", path, why);
    note_other(kind, text);
    free(text);
}

// mpigrind passes the user's options first. Those from --out-dir on describe this rank alone.
static void divert_to_mpigrind(struct exec_plan *plan)
{
    plan->is_followed = false;
    *VECTOR_PUSH(&plan->prefix) = xstrdup(options->command);
    *VECTOR_PUSH(&plan->prefix) = xstrdup(AS_LAUNCHER_OPTION);
    for (char **word = process.option_words; *word && !has_prefix(*word, "--out-dir="); word++)
        *VECTOR_PUSH(&plan->prefix) = xstrdup(*word);
    *VECTOR_PUSH(&plan->prefix) = xasprintf("--out-dir=%s", options_top_directory(options));
    if (options->spare)
        *VECTOR_PUSH(&plan->prefix) = xasprintf("--spare=%s", options->spare);
    *VECTOR_PUSH(&plan->prefix) = xstrdup("--");
    note_other(OTHER_JOB, plan->path);
}

static bool mentions_launcher(char *const *arguments)
{
    bool is_mentioned = false;
    for (; *arguments; arguments++)
        is_mentioned |= text_names_launcher(*arguments);
    return is_mentioned;
}

static bool is_mpigrind(const char *path)
{
    char *real = realpath(path, NULL);
    bool is_same = real && options->command && equal(real, options->command);
    free(real);
    return is_same;
}

// `patterns` lie between commas, and may be NULL.
static bool matches_any(const char *patterns, const char *text)
{
    bool is_matched = false;
    char *copy = patterns ? xstrdup(patterns) : NULL, *rest = copy;
    for (const char *pattern; (pattern = strsep(&rest, ","));)
        is_matched |= *pattern && fnmatch(pattern, text, FNM_NOESCAPE) == 0;
    free(copy);
    return is_matched;
}

// The option by which the user has left the program out, or NULL.
static const char *reason_to_skip(const struct exec_plan *plan)
{
    if (options->trace_children == CHILDREN_NO)
        return "because of --trace-children=no";
    if (matches_any(options->skipped_programs, plan->path))
        return "because of --trace-children-skip";
    for (size_t i = 1; plan->arguments[0] && plan->arguments[i]; i++)
        if (matches_any(options->skipped_arguments, plan->arguments[i]))
            return "because of --trace-children-skip-by-arg";
    return NULL;
}

void children_plan_exec(struct exec_plan *plan)
{
    const char *first_argument = plan->arguments[0] ? plan->arguments[1] : NULL;
    if (plan->is_for_mpi)
        return;
    const char *reason = reason_to_skip(plan);
    if (reason) {
        plan->is_followed = false;
        note_unchecked(is_launcher(plan->executable, first_argument) ? OTHER_LOST : OTHER_UNWATCHED, plan->path,
                       reason);
    } else if (is_mpigrind(plan->executable)) {
        plan->is_followed = false;
        note_unchecked(OTHER_UNWATCHED, plan->path, "with results and a status of its own");
    } else if (options->command && options->out_dir && is_launcher(plan->executable, first_argument)) {
        divert_to_mpigrind(plan);
    } else if (!plan->is_followed) {
        char *real = realpath(plan->executable, NULL);
        note_unchecked(real && is_system_file(real) ? OTHER_UNWATCHED : OTHER_LOST, plan->path,
                       "because it gains privileges, is unreadable or is for another architecture");
        free(real);
    } else if (is_remote_starter(plan->executable)) {
        note_unchecked(mentions_launcher(plan->arguments) ? OTHER_LOST : OTHER_UNWATCHED, plan->path,
                       "as far as the command that it was given goes");
    }
}

// ---- What is kept

void children_finish(const struct ending *ending)
{
    if (is_named && options->out_dir &&
        (ending->kind == ENDING_EXEC || !outfiles_hold_rank() || others_exist(options->out_dir, options->rank))) {
        is_named = false;
        record_standing();
    }
    if (standing == STANDING_HELPER && !is_named && !is_forked_copy)
        note_other(OTHER_HELPER, base_name(process.executable));
}

static bool passes_through_users_code(stack_id stack)
{
    size_t depth = 0;
    const code_ref *frames = stack ? call_stack_frames(stack, &depth) : NULL;
    for (size_t i = 0; i < depth; i++) {
        const struct module *module = code_ref_module(frames[i]) ? module_by_id(code_ref_module(frames[i])) : NULL;
        if (!module || !is_system_file(module->path))
            return true;
    }
    return false;
}

bool children_are_silenced(void)
{
    return options->silences_forks && is_forked_copy;
}

bool children_is_helper(void)
{
    return !is_named && standing == STANDING_HELPER;
}

bool children_leave_out(const struct finding *finding)
{
    if (children_are_silenced())
        return true;
    if (is_named || standing == STANDING_PROGRAM)
        return false;
    if (standing == STANDING_HOST)
        return finding_kind_is_leak(finding->kind) && !passes_through_users_code(finding->stack);
    return !keeps_everything() && !finding_kind_is_invalid_access(finding->kind);
}

bool children_want_leaks(void)
{
    return !children_is_helper() || keeps_everything();
}

bool children_want_costs(void)
{
    return keeps_everything() || has_called_init || outfiles_hold_rank();
}

bool children_output_is_kept(void)
{
    return has_news || children_want_costs();
}
