#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace reprise {

// In roff.
std::string ManPage(std::span<const Verb> verbs);

// What the last of `words`, which follow the program's name, could become: one
// candidate a line, then a tab and its help. Nothing where a file may stand.
std::string Completions(std::span<const Verb> verbs,
                        std::span<const std::string> words);

}  // namespace reprise
