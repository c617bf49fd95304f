// The guest's code is read once and never run, so its pages need not stay in the process.
#pragma once

// With the world stopped: lets go of each page of code that is still its file's. One comes back if it is read again.
void code_pages_drop(void);
