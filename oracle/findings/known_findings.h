#pragma once

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "oracle/findings/signature.h"

namespace hhfuzz {

// The signatures that the user has listed, which do not fail a run. Nothing else is known.
class KnownFindings {
 public:
  // The file has a signature or an ID on each line. Comments start with '#'.
  static absl::StatusOr<KnownFindings> Read(const std::string& path);

  bool contains(const Signature& signature) const {
    return entries_.contains(signature.ToString()) || entries_.contains(signature.GetId());
  }

 private:
  std::set<std::string> entries_;
};

}  // namespace hhfuzz
