// What only AFL++ needs. Its driver runs LLVMFuzzerTestOneInput() in persistent mode.

#include <algorithm>

#include "absl/strings/match.h"
#include "fuzz/engines/targets/entry.h"

namespace hhfuzz {
namespace {

// A target that reuses its memory takes other edges for the same input, depending on the earlier
// ones. AFL++ would count those as unstable, and ignore them.
class StatelessTarget final : public FuzzTarget {
 public:
  std::optional<Finding> Check(absl::string_view input) override {
    return kRecipe.make(State().options.check)->Check(input);
  }
};

}  // namespace

void PrepareEngine(int& argc, char**& argv) {
  if (kRecipe.is_cheap_to_make) State().target = std::make_unique<StatelessTarget>();
  // The driver would take the target's flags for files.
  const auto is_ours = [](const char* argument) { return absl::StartsWith(argument, "--"); };
  argc = static_cast<int>(std::remove_if(argv + 1, argv + argc, is_ours) - argv);
  argv[argc] = nullptr;
}

}  // namespace hhfuzz
