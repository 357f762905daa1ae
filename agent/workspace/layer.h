#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/workspace/context.h"
#include "agent/workspace/python.h"

namespace reprise {

// What a `setup` or `build` line made: a checkout, and a virtual environment
// over the Python before it. It is cached, and runs can only read it.
struct Layer {
  Path folder;
  Path tree;
  // For what the line made outside the tree. It knows it as REPRISE_PRODUCTS.
  Path products;
  // Absent where the agent has no Python.
  std::optional<Interpreter> python;
  // The log, if the line failed.
  std::optional<std::string> failure;
  Fd in_use;
};

struct Recipe {
  std::string kind;  // "setup" or "build"
  // Recipes with equal keys share a layer, within one project and submitter.
  std::string key;
  std::string shell;
  pb::Source source;
  std::optional<Interpreter> python;
  // Earlier layers and the interpreter's folders.
  std::vector<Path> readable;
  // Folders that are copied into the tree first, by their places in it.
  std::map<std::string, Path> copies;
  // What a message calls the line, if not by its text.
  std::string title;
};

// Gives the layer of a recipe. It is made once, however many slots ask, and a
// failure is remembered for the rest of the sweep.
absl::StatusOr<Layer> EnsureLayer(Context& context, const Recipe& recipe);

// Puts a Python's programs first on PATH, as activating it would.
void Activate(const Interpreter& python, Environment& environment);

}  // namespace reprise
