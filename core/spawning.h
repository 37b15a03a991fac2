// Pieces of Process, for code that starts a child in another way.
#pragma once

#include <string>
#include <vector>

#include "core/backend.h"

namespace samebits {

// This process's variables and the added ones, as "NAME=value".
std::vector<std::string> environment_with(const Facts& added);
// As exec takes them, with a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);
// From waitpid's status to "exited with status 3" or "was killed by SIGSEGV".
std::string ending_text(int status);

}  // namespace samebits
