// Leaves a stale pointer to one of Guile's objects on the stack, so that the collector hands it to Guile's marker.
#include <stddef.h>
#include <stdint.h>
#include <valgrind/memcheck.h>

void scm_init_guile(void), GC_gcollect(void), scm_set_smob_mark(uintptr_t type, void *(*mark)(void *));
uintptr_t scm_make_smob_type(const char *name, size_t size);
void *scm_i_new_smob(uintptr_t type, uintptr_t data), *scm_mark0(void *object);

int main(void)
{
    scm_init_guile();
    uintptr_t type = scm_make_smob_type("thing", 0);
    scm_set_smob_mark(type, scm_mark0);
    void *volatile stale[8];
    for (int i = 0; i < 8; i++) stale[i] = scm_i_new_smob(type, 0);
    VALGRIND_MAKE_MEM_UNDEFINED(stale, sizeof stale);
    GC_gcollect();
    return 0;
}
