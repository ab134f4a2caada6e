// Literals, the stack, and the opcodes of which little can be known.

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {

void DoNothing(Interp& in, const Instr& /*instr*/) { in.Reduce(Rule::kDropNop, {}); }

// Ignores the asserted type, so that a false assertion cannot make the claims false.
void DoAssert(Interp& in, const Instr& /*instr*/) { in.Reduce(Rule::kDropAssertion, {}); }

void DoPop(Interp& in, const Instr& /*instr*/) { in.Pop(); }

void DoPopU2(Interp& in, const Instr& /*instr*/) {
  const Source source = in.GetLocalSource(in.GetSourceLocal(0));
  const Type top = in.Pop();
  in.Pop();
  in.Push(top, source);
}

void DoDup(Interp& in, const Instr& /*instr*/) {
  in.PushWithoutClaim(in.Top(), {Source::kCellBelow});
}

void DoFlavor(Interp& in, const Instr& instr) {
  in.Finish({instr.op() == Op::kCGetCUNop ? in.Top().AsRead() : kUninit});
}

void DoNull(Interp& in, const Instr& /*instr*/) { in.PushWithoutClaim(kNull); }
void DoNullUninit(Interp& in, const Instr& /*instr*/) { in.PushWithoutClaim(kUninit); }
void DoTrue(Interp& in, const Instr& /*instr*/) { in.PushWithoutClaim(kTrue); }
void DoFalse(Interp& in, const Instr& /*instr*/) { in.PushWithoutClaim(kFalse); }
void DoInt(Interp& in, const Instr& instr) { in.PushWithoutClaim(Type::Int(instr.integer())); }
void DoDouble(Interp& in, const Instr& instr) { in.PushWithoutClaim(Type::Double(instr.real())); }
void DoString(Interp& in, const Instr& instr) {
  in.PushWithoutClaim(Type::Named(kStaticStr, in.string(instr.name())));
}
void DoLazyClass(Interp& in, const Instr& instr) {
  in.PushWithoutClaim(Type::Named(kLazyCls, in.string(instr.class_name())));
}
void DoEnumClassLabel(Interp& in, const Instr& instr) {
  in.PushWithoutClaim(Type::Named(kLabel, in.string(instr.name())));
}
void DoArray(Interp& in, const Instr& instr) {
  in.PushWithoutClaim(Type::Of(Value::Of(in.pool().array(instr.array()))));
}

// Closures, methods of traits and initializers may run under another class's name.
void DoSourceName(Interp& in, const Instr& instr) {
  const FuncInfo& func = in.info();
  if (instr.op() != Op::kMethod || func.scope != Scope{func.cls} ||
      absl::StartsWith(in.pool().text(func.decl->name), "86")) {
    return in.Push(kStr);
  }
  StringId name = func.decl->name;
  if (func.cls != nullptr) {
    name = in.pool().Intern(absl::StrCat(func.cls->name->view(), "::", in.pool().text(name)));
  }
  in.Push(Type::Named(kStr, in.string(name)));
}

void DoPrint(Interp& in, const Instr& /*instr*/) { in.Finish({Type::Int(1)}); }
void DoFuncCred(Interp& in, const Instr& /*instr*/) { in.Finish({kObj, true}); }
void DoProduceObject(Interp& in, const Instr& /*instr*/) { in.Finish({kObj}); }
void DoProduceBool(Interp& in, const Instr& /*instr*/) { in.Finish({kBool}); }
void DoSetG(Interp& in, const Instr& /*instr*/) { in.Finish({in.Top()}); }

void DoWriteGlobal(Interp& in, const Instr& instr) {
  if (instr.op() == Op::kPopG) in.Pop();
  if (in.Pop().Is(kNull | kBool | kNum | kStr)) in.MarkNoThrow();
}

// The conservative rule: the opcode's row is all that is known.
void DoConservative(Interp& in, const Instr& instr) {
  in.Discard(PopCount(in.pool(), in.func(), instr));
  for (uint32_t i = PushCount(in.func(), instr); i > 0; --i) in.Push(kInitCell);
}

}  // namespace hhfuzz::opt
