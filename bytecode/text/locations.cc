#include "bytecode/text/locations.h"

#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"

namespace hhfuzz {
namespace {

std::string GetQualifiedName(const Pool& pool, const Class* cls, const Func& func) {
  if (cls == nullptr) return std::string(pool.text(func.name));
  return absl::StrCat(pool.text(cls->name), "::", pool.text(func.name));
}

}  // namespace

std::string DescribeLocation(const Program& program, FuncIndex func, InstrIndex index) {
  std::string location;
  FuncIndex next = 0;
  ForEachFunc(program, [&](const Unit& /*unit*/, const Class* cls, const Func& candidate) {
    if (next++ != func) return;
    location = GetQualifiedName(*program.pool, cls, candidate);
    if (index >= candidate.code.size()) return;
    const Instr& instr = candidate.code[index];
    absl::StrAppend(&location, ", instruction ", index, " (",
                    PrintInstr(*program.pool, candidate, instr), ")");
    if (instr.line() > 0) absl::StrAppend(&location, ", source line ", instr.line());
  });
  return location;
}

std::string DescribeVerifyError(const Program& program, const VerifyError& error) {
  std::string text = absl::StrCat(error.rule, ": ", error.message);
  // The instruction is not printed, since its immediates may be what is wrong.
  if (error.func != nullptr) {
    absl::StrAppend(&text, ", in ", GetQualifiedName(*program.pool, error.cls, *error.func));
  }
  if (error.instr != kNoInstr) absl::StrAppend(&text, ", instruction ", error.instr);
  return text;
}

}  // namespace hhfuzz
