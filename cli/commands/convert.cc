#include "bytecode/formats.h"
#include "cli/common.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

struct ConvertArguments : Arguments {
  std::optional<Dialect> target_dialect;  // Absent for a binary program.
};

absl::StatusOr<int> ConvertCommand(const ConvertArguments& args) {
  HH_VALUE_OR_RETURN(program, LoadProgramFile(args.files.front(), args.context));
  if (!args.target_dialect) return WriteProgramOutput(args, {EncodeProgram(program)});
  HH_VALUE_OR_RETURN(listings, PrintUnitsAs(program, *args.target_dialect));
  return WriteProgramOutput(args, listings);
}

}  // namespace

void DeclareConvert(Command& program) {
  Command command = program.Add("convert", "Change a program's format");
  ConvertArguments& args = command.Runs(ConvertCommand);
  command
      .Choice<std::optional<Dialect>>("--to", args.target_dialect,
                                      {{"2024", Dialect::k2024},
                                       {"2026", Dialect::k2026},
                                       {"4.165", Dialect::k4165},
                                       {"hhfuzz", Dialect::kHhfuzz},
                                       {"binary", std::nullopt}},
                                      "The new format")
      .Required();
  SharedFlags(command, args).File().Output();
}

}  // namespace hhfuzz
