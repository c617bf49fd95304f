// Keeps the program running when a new build is copied over its file.
//
// The kernel refuses to let anyone write to a file that it has executed, but here it executed the runtime. A read lease
// does almost as well: it holds up whoever opens the file for writing, until this process has moved to a copy. Only the
// file's owner can have a lease, and on some file systems nobody can.
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/control/internal.h"
#include "runtime/core/module.h"
#include "runtime/findings/output.h"

static struct module *program;
static int descriptor = -1;

static struct module *find_program(void)
{
    struct module *module = module_next_loaded(NULL);
    while (module && !module->is_executable)
        module = module_next_loaded(module);
    return module;
}

void lease_take(void)
{
    struct stat status;
    if (descriptor >= 0 || !(program = find_program()) || program->is_file_copied)
        return;
    descriptor = descriptor_protect(open(program->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    // The lease is polled. Its signal is turned off at once, and until then is one that a process ignores.
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_ino == program->inode &&
        fcntl(descriptor, F_SETSIG, SIGURG) == 0 && fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0)
        fcntl(descriptor, F_SETOWN, 0);
    else
        lease_forget();
}

void lease_forget(void)
{
    if (descriptor >= 0)
        descriptor_release(descriptor);
    descriptor = -1;
}

void lease_serve(void)
{
    if (descriptor < 0 || fcntl(descriptor, F_GETLEASE) == F_RDLCK)
        return;
    world_stop();
    if (program->is_loaded && !module_move_to_copy(program))
        log_note_once(NOTE_REMARK, "overwritten", 0, "%s is being overwritten, and no copy of it could be kept",
                      program->path);
    // The child of a vfork may still have the descriptor, and that would keep the lease alive.
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    lease_forget();
    world_resume();
}
