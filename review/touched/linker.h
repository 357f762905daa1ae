#pragma once

#include <string>
#include <vector>

#include "review/touched/graph.h"
#include "review/touched/references.h"

namespace reprise::touched {

// Links each file to those that its references may mean. Besides `roots`,
// modules are looked for above the importing file, and in `src` folders there.
void LinkReferences(const std::vector<std::pair<Node, References>>& references,
                    const std::vector<std::string>& roots, Graph& graph);

}  // namespace reprise::touched
