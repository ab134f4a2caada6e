// Checks the form of the fault sites in the optimizer's sources.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace hhfuzz::opt {
namespace {

constexpr const char* kFaultIds[] = {
#define HH_FAULT_ROW(id, name, description) #id,
#include "optimizer/faults/faults.def"
#undef HH_FAULT_ROW
};

struct SourceLine {
  std::string path;
  std::string code;  // Without indentation.
};

// The lines that are not comments, of every source file but the tests and faults.h.
std::vector<SourceLine> ReadSourceLines() {
  std::vector<SourceLine> lines;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(HHFUZZ_SOURCE_DIR "/optimizer")) {
    const std::string path = entry.path();
    if (!(path.ends_with(".cc") || path.ends_with(".h")) || path.ends_with("_test.cc") ||
        path.ends_with("/faults/faults.h")) {
      continue;
    }
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      absl::StripAsciiWhitespace(&line);
      if (!line.starts_with("//")) lines.push_back({path, line});
    }
  }
  return lines;
}

TEST(FaultSitesTest, EachFaultHasExactlyOneSite) {
  std::map<std::string, int> site_counts;
  for (const auto& [path, code] : ReadSourceLines()) {
    if (!absl::StrContains(code, "HH_FAULT(")) continue;
    for (const char* id : kFaultIds) {
      if (absl::StrContains(code, absl::StrCat(", ", id, ")"))) ++site_counts[id];
    }
  }
  for (const char* id : kFaultIds) EXPECT_EQ(site_counts[id], 1) << id;
}

TEST(FaultSitesTest, EachSiteIsASeparateIfStatement) {
  for (const auto& [path, code] : ReadSourceLines()) {
    const size_t last_use = code.rfind("HH_FAULT(");
    if (last_use == std::string::npos) continue;
    EXPECT_EQ(code.substr(0, last_use), "if (") << path << ": " << code;
  }
}

TEST(FaultSitesTest, OnlyTheMacroTestsAFault) {
  for (const auto& [path, code] : ReadSourceLines()) {
    EXPECT_FALSE(absl::StrContains(code, "Fault::k")) << path << ": " << code;
  }
}

}  // namespace
}  // namespace hhfuzz::opt
