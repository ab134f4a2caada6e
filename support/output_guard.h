#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace hhfuzz {

// Decides which files a command's output may replace: no database, and none of its other inputs.
class OutputGuard {
 public:
  // `path` need not exist yet.
  void Protect(const std::string& path) { protected_paths_.push_back(path); }
  // Protects each existing file that a word of the shell command `command` names.
  void ProtectFilesOfCommand(absl::string_view command);
  bool IsProtected(const std::string& path) const;

  // Fails unless `path` may be replaced, removed or created. A stream may always be written.
  absl::Status CheckReplaceable(const std::string& path) const;
  // CheckReplaceable(), and then WriteFileAtomically().
  absl::Status WriteFile(const std::string& path, absl::string_view bytes) const;

 private:
  std::vector<std::string> protected_paths_;
};

}  // namespace hhfuzz
