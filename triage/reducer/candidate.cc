#include "triage/reducer/candidate.h"

#include <utility>

#include "bytecode/edit/literals.h"
#include "bytecode/formats.h"
#include "bytecode/verifier/verifier.h"

namespace hhfuzz::reduce {

Candidate::Candidate(Program source) : program(std::move(source)), encoded(EncodeProgram(program)) {
  ForEachFunc(program, [this](const Unit&, const Class*, const Func& func) {
    instructions += func.code.size();
    for (const Instr& instr : func.code) {
      if (instr.op() == Op::kPopC || LiteralOfInstr(*program.pool, instr)) continue;
      complexity += instr.info().flags == OpInfo::kPure ? 1 : 2;
    }
  });
}

std::optional<Candidate> Candidate::FromSmaller(Program source, const Candidate& parent) {
  if (CountInstructions(source) > parent.instructions || Verify(source)) return std::nullopt;
  Candidate candidate(std::move(source));
  if (candidate.Rank() >= parent.Rank()) return std::nullopt;
  return candidate;
}

}  // namespace hhfuzz::reduce
