#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "bytecode/program_files.h"
#include "bytecode/round_trip.h"
#include "cli/command_line.h"
#include "oracle/backends/command/command_backend.h"
#include "oracle/findings/finding.h"

namespace hhfuzz {

// What the flags that several commands share have said. A command with flags of its own derives
// from this.
struct Arguments {
  std::vector<std::string> files;
  ProgramContext context;
  std::string output = "-";
  bool json = false;

  OptimizerSettings optimizer;
  bool optimize = false;
  ExternalCommands external;
  std::optional<int64_t> steps;
  std::optional<Form> round_trip;
  std::optional<std::string> target;

  std::optional<int> jobs;
  std::optional<absl::Duration> timeout;

  const Semantics* semantics = nullptr;
  std::optional<uint32_t> size;
  bool claims = true;
  bool feedback = true;
  bool swarm = true;

  std::optional<std::string> known_file;
  std::string database = "hhfuzz.db";
};

// Adds shared flags to a command.
class SharedFlags {
 public:
  SharedFlags(Command& command, Arguments& args) : command_(command), args_(args) {}

  // These two include Program().
  SharedFlags& Files(const char* name, const char* help);
  SharedFlags& File(const char* name = "FILE",
                    const char* help = "A listing or a binary program; - is standard input");
  SharedFlags& Program();            // --with, --from and -v.
  SharedFlags& Optimizer();          // --fault, --disable and --max-rewrites.
  SharedFlags& OptionalOptimizer();  // The same, behind --optimize.
  SharedFlags& External();           // --hhvm, --optimizer and the like. Call it after Optimizer().
  SharedFlags& ToDialect(const char* help);
  SharedFlags& Workers();  // --jobs and --timeout.
  SharedFlags& Steps();
  SharedFlags& Json();
  SharedFlags& Output();
  SharedFlags& Database();
  SharedFlags& Known();
  SharedFlags& RoundTrip();
  SharedFlags& Target();
  SharedFlags& Size();
  SharedFlags& SemanticsVersion();
  SharedFlags& Without();
  // All that a command takes which puts given programs to the oracle.
  SharedFlags& Checking() {
    return Without().Optimizer().External().Steps().Workers().Database().Json();
  }

 private:
  Command& command_;
  Arguments& args_;
};

}  // namespace hhfuzz
