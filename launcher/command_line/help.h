// --help and --version.
#pragma once

// If `word` asks for either, prints it and exits.
void help_answer(const char *word);
