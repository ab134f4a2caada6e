#include <cerrno>
#include <cstdio>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "cli/command_line.h"
#include "cli/common.h"

namespace hhfuzz {

// Each is in the file of its command.
void DeclareCheck(Command& program);
void DeclareConform(Command& program);
void DeclareConvert(Command& program);
void DeclareDistill(Command& program);
void DeclareFindings(Command& program);
void DeclareFuzz(Command& program);
void DeclareGen(Command& program);
void DeclareOpt(Command& program);
void DeclareReport(Command& program);
void DeclareReduce(Command& program);
void DeclareRepro(Command& program);
void DeclareRun(Command& program);
void DeclareTables(Command& program);
void DeclareVerify(Command& program);

namespace {

// In the order of --help.
void DeclareCommands(Command& program) {
  DeclareFuzz(program);
  DeclareCheck(program);
  DeclareRepro(program);
  DeclareReduce(program);
  DeclareFindings(program);
  DeclareReport(program);
  DeclareRun(program);
  DeclareOpt(program);
  DeclareVerify(program);
  DeclareConvert(program);
  DeclareGen(program);
  DeclareDistill(program);
  DeclareConform(program);
  DeclareTables(program);
}

}  // namespace
}  // namespace hhfuzz

int main(int argc, char** argv) {
  const absl::StatusOr<int> result =
      hhfuzz::Command::ParseAndRun(argc, argv, hhfuzz::DeclareCommands);
  if (!result.ok()) return hhfuzz::ReportError(result.status());
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return hhfuzz::ReportError(absl::UnavailableError(
        absl::StrCat("cannot write to standard output: ", std::strerror(errno))));
  }
  return *result;
}
