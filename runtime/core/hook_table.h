// What the translator asks of the hooks, redirects and aliases that hook.h registers.
#pragma once

#include "runtime/core/engine.h"
#include "runtime/core/hook.h"
#include "runtime/core/module.h"

// All that is registered at one address. It is never freed.
struct hook {
    hook_function function;
    void *data;
    unsigned modes;
    uint64_t redirect;
    uint64_t alias;
    bool spares_libc, is_new_address;
    uint64_t target; // of a new address
};

// NULL if nothing is registered there.
const struct hook *hook_find(uint64_t address);
// What a new address stands for; any other address is itself.
uint64_t hook_real_address(uint64_t address);

// Whether its function runs in that mode.
bool hook_applies(const struct hook *hook, enum mode mode);
// Where the hook at `pc` goes on after HOOK_RUN or HOOK_RUN_UNCHECKED.
struct destination hook_continuation(const struct hook *hook, uint64_t pc, enum mode mode, enum hook_action action);

void hooks_start(void);
void hooks_remove(uint64_t start, uint64_t end);
// Lets profiles name what the module's IFUNCs resolve to, which is often stripped.
void hooks_name_ifuncs(const struct module *module);
