#include "bytecode/formats.h"
#include "cli/common.h"
#include "generators/generator.h"
#include "support/random.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

struct GenArguments : Arguments {
  std::optional<uint64_t> seed;
  std::optional<uint64_t> case_number;
  bool several_units = false;
};

absl::StatusOr<int> GenCommand(const GenArguments& args) {
  const std::optional<Dialect> dialect = args.external.requested_dialect;
  if (args.several_units && dialect != Dialect::k2026) {
    return absl::InvalidArgumentError("--several-units requires --to 2026");
  }
  HH_VALUE_OR_RETURN(semantics, GetRequiredSemantics(args));
  const uint64_t seed = args.case_number ? DeriveSeed(*args.seed, *args.case_number) : *args.seed;
  Program program = Program::New();
  GeneratorOptions options = {.size = args.size.value_or(GeneratorOptions().size),
                              .swarm = args.swarm};
  options.only_4165 = dialect == Dialect::k4165;
  options.single_unit = dialect == Dialect::k2026 && !args.several_units;
  options.semantics = semantics;
  Generator().FromSeed(seed, options, program);
  if (!dialect) return WriteProgramOutput(args, {PrintProgram(program)});
  HH_VALUE_OR_RETURN(listings, PrintUnitsAs(program, *dialect));
  return WriteProgramOutput(args, listings);
}

}  // namespace

void DeclareGen(Command& program) {
  Command command = program.Add("gen", "Print a generated program");
  GenArguments& args = command.Runs(GenCommand);
  command.Number("--seed", args.seed, "Decides the program")
      .Required()
      .Number("--case", args.case_number, "Print this case of the campaign with that seed")
      .Flag("--several-units", args.several_units,
            "With --to 2026, allow further units, each in a file beside OUT");
  SharedFlags(command, args)
      .ToDialect("Generate only what this dialect can say, and print it so")
      .SemanticsVersion()
      .Size()
      .Without()
      .Output();
  command.Needs("--several-units", "--output");
}

}  // namespace hhfuzz
