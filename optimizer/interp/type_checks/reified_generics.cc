// The reified generics of classes and objects.

#include <algorithm>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/interp/type_checks/type_resolution.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

// Longer chains of ancestors, and larger families, are not searched.
constexpr size_t kMaxSearchedClasses = 64;

bool IsReified(Interp& in, const ClassInfo& cls) { return ReifiedAttribute(in, cls) != nullptr; }

// Nothing if `cls` has too many ancestors.
std::optional<bool> HasReifiedAncestor(Interp& in, const ClassInfo& cls) {
  const ClassInfo* ancestor = cls.parent;
  for (size_t i = 0; i < kMaxSearchedClasses; ++i, ancestor = ancestor->parent) {
    if (ancestor == nullptr || IsReified(in, *ancestor)) return ancestor != nullptr;
  }
  return std::nullopt;
}

// Whether no class of `classes`, and no ancestor of one, has reified generics.
bool LacksReifiedGenerics(Interp& in, Type classes) {
  if (!classes.has_class() || HasReifiedAncestor(in, classes.cls()).value_or(true)) return false;
  const ClassInfo& cls = classes.cls();
  if (classes.has(Detail::kExact)) return !IsReified(in, cls);
  return !cls.is_library && !cls.is_interface && cls.family.size() <= kMaxSearchedClasses &&
         std::ranges::none_of(cls.family,
                              [&](const ClassInfo* member) { return IsReified(in, *member); });
}

}  // namespace

const UserAttribute* ReifiedAttribute(Interp& in, const ClassInfo& cls) {
  return FindUserAttribute(in.pool(), cls.decl->user_attributes, "__Reified");
}

void DoClassGetTS(Interp& in, const Instr& instr) {
  const Type structure = in.Top();
  if (!structure.Could(kDict)) return in.Stop();
  if (instr.op() == Op::kClassGetTS) {
    in.Finish({kCls});
    return in.Push(kVec | kNull);
  }
  const String* name = KnownName(GetFieldType(in, structure.Only(kDict), "classname"));
  const Outcome cls = name != nullptr ? ClassNamed(in, *name) : Outcome{kCls};
  if (instr.op() == Op::kClassGetTSWithGenerics) {
    in.Finish({cls.type});
    return in.Push(kVec);
  }
  const bool is_safe = cls.is_safe && structure.Is(kDict);
  const ClassInfo* known = is_safe ? NameableClass(cls.type) : nullptr;
  if (known != nullptr &&
      in.Reduce(Rule::kResolveKnownClass,
                {kPop, Instr(Op::kResolveClass).set_class_name(known->name_id)})) {
    return;
  }
  in.Finish({cls.type, is_safe});
}

void DoRecordReifiedGeneric(Interp& in, const Instr& /*instr*/) {
  const Type generics = in.Top().Only(kVec).AnyStaticness();
  // The result may be an equal vec that was recorded earlier, with its keys in another order.
  const bool is_interned = in.semantics().type_structure_operands_are_valid && in.Top().Could(kVec);
  in.Finish({is_interned ? Type(kVec) : generics, in.Top().Is(kVec)});
}

void DoQueryReified(Interp& in, const Instr& instr) {
  const ClassInfo* cls = in.Top().Is(kCls) ? NameableClass(in.Top()) : nullptr;
  if (cls == nullptr) return in.Finish({kBool, in.Top().Is(kCls)});
  const std::optional<bool> answer = instr.op() == Op::kClassHasReifiedGenerics
                                         ? IsReified(in, *cls)
                                         : HasReifiedAncestor(in, *cls);
  in.Finish({answer.has_value() ? Type::Bool(*answer) : kBool, true});
}

void DoGetClsRGProp(Interp& in, const Instr& /*instr*/) {
  in.Finish({in.info().has_this() && in.Top().Could(kClassLike) ? kVec : kBottom});
}

// Unless it does nothing or only checks an empty list, it calls the object's 86reifiedinit.
void DoReifiedInit(Interp& in, const Instr& instr) {
  if (!in.Top().Could(kClassLike)) return in.Stop();
  const Type generics = in.LocalType(instr.local());
  const bool has_valid_operands =
      in.Top().Is(kClassLike) && in.Top(1).Is(kObj) && generics.Is(kVec);
  const Outcome cls = has_valid_operands ? ClassFrom(in, in.Top()) : Outcome{};
  if (cls.is_safe && LacksReifiedGenerics(in, cls.type)) {
    if (in.Reduce(Rule::kDropReifiedInit, {kPop, kPop})) return;
    in.MarkEffectFree();
  } else if (cls.is_safe && cls.type.has(Detail::kExact) && IsReified(in, cls.type.cls()) &&
             generics.Is(kEmptyVec) &&
             in.Reduce(Rule::kReifiedInitToSoftCheck, {Instr(Op::kCheckClsRGSoft), kPop})) {
    return;
  }
  in.Discard(2);
}

// A list passes if it has the declared length, or is empty while all the generics are soft.
void DoCheckClassGenerics(Interp& in, const Instr& /*instr*/) {
  Type accepted = kVec;
  const ClassInfo* cls = in.info().scope.cls;
  const UserAttribute* reified = cls != nullptr ? ReifiedAttribute(in, *cls) : nullptr;
  const Value* count = reified != nullptr && reified->arguments.is_vec()
                           ? reified->arguments.as_array().Find(int64_t{0})
                           : nullptr;
  if (count != nullptr && count->is_int() && count->as_int() > 0 &&
      count->as_int() <= kMaxElements) {
    const absl::InlinedVector<Type, 4> generics(static_cast<size_t>(count->as_int()), kInitCell);
    accepted = MakeTuple(in.types(), kFilledVec, generics).WithIrregular(true).Or(kEmptyVec);
  }
  if (!CouldBe(in.types(), in.Top(), accepted)) return in.Stop();
  const LocalId local = in.GetSourceLocal(0);
  in.Pop();
  if (local != kNoLocal)
    in.RefineLocal(local, Intersection(in.types(), in.LocalType(local), accepted));
}

// It takes only a class that has reified generics, and then warns or is fatal.
void DoCheckSoftGenerics(Interp& in, const Instr& /*instr*/) {
  const Type cls = in.Pop();
  const bool is_erased =
      cls.Is(kCls) && cls.has(Detail::kExact) && ReifiedAttribute(in, cls.cls()) == nullptr;
  if (!cls.Could(kClassLike) || is_erased) in.Stop();
}

}  // namespace hhfuzz::opt
