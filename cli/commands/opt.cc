#include "bytecode/formats.h"
#include "cli/common.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

struct OptArguments : Arguments {
  bool explain = false;
};

absl::StatusOr<int> OptCommand(const OptArguments& args) {
  HH_VALUE_OR_RETURN(environment, MakeEnvironment(args, Budgets()));
  HH_VALUE_OR_RETURN(program, LoadInput(args.files.front(), args));
  OptimizeOptions& options = environment.check.optimize;
  options.explain = args.explain;
  HH_VALUE_OR_RETURN(optimized,
                     OptimizeAndVerify(*environment.subject.create_backend(), program, options));

  // The listing comes first, since its first line names the dialect.
  std::string text = PrintProgram(optimized.program);
  if (args.explain) text += "\n" + optimized.log;
  return WriteProgramOutput(args, {text});
}

}  // namespace

void DeclareOpt(Command& program) {
  Command command = program.Add("opt", "Print a program, optimized");
  OptArguments& args = command.Runs(OptCommand);
  command.Flag("--explain", args.explain, "Add the inferred types and the rules that fired");
  SharedFlags(command, args).File().Output().Optimizer();
}

}  // namespace hhfuzz
