#include "generators/declarations/magic_methods.h"

#include <algorithm>

#include "generators/declarations/classes.h"
#include "generators/declarations/functions.h"

namespace hhfuzz::gen {
namespace {

using Status = ClassInfo::MagicMethodSlot::Status;

struct MagicMethodSpec {
  absl::string_view method;
  absl::string_view interface;
  ValueKindMask result;
};
// Indexed by MagicMethod.
constexpr MagicMethodSpec kMagicMethodSpecs[] = {
    {"__toString", "", kString},
    {"__clone", "", kNull},
    {"count", "Countable", kInt},
    {"getIterator", "IteratorAggregate", kScalar},
    {"getInstanceKey", "HH\\IMemoizeParam", kString},
    {"__invoke", "", kAny},
};

ClassInfo::MagicMethodSlot& GetSlot(GeneratorState& state, ClassIndex cls,
                                    MagicMethod magic_method) {
  return state.GetRootClass(cls).magic_methods[static_cast<size_t>(magic_method)];
}

void DefineMagicMethod(Builder& b, ClassIndex owner, MagicMethod magic_method,
                       FunctionInfo signature) {
  GeneratorState& state = b.state;
  const MagicMethodSpec& spec = kMagicMethodSpecs[static_cast<size_t>(magic_method)];
  ClassInfo::MagicMethodSlot& slot = GetSlot(state, owner, magic_method);
  slot.status = Status::kInProgress;
  // Any code may trigger the method, so it must not raise a fatal error.
  const ScopedOverride policy_override(b.error_policy,
                                       std::min(b.error_policy, ErrorPolicy::kAllowRecoverable));
  signature.name = state.InternName(spec.method);
  slot.func_info = DefineMethod(b, signature, FunctionInfo::Kind::kMethod, owner, Attr::kPublic);
  if (!spec.interface.empty()) {
    state.classes[owner].decl->interfaces.push_back(state.InternName(spec.interface));
  }
  slot.status = Status::kFinalized;
}

const FunctionInfo* RecordImplicitCall(Builder& b, const ClassInfo::MagicMethodSlot& slot) {
  const FunctionInfo& func_info = b.state.func_infos[slot.func_info];
  if (slot.func_info == 0 || (func_info.may_throw && b.error_policy == ErrorPolicy::kNoErrors))
    return nullptr;
  b.may_throw |= func_info.may_throw;
  b.AddCost(func_info.cost);
  return &func_info;
}

}  // namespace

const FunctionInfo* GetOrDefineMagicMethod(Builder& b, ClassIndex owner, MagicMethod magic_method) {
  const ClassInfo::MagicMethodSlot& slot = GetSlot(b.state, owner, magic_method);
  if (slot.status == Status::kAbsent && b.CanDefineFunction()) {
    FunctionInfo signature = {.result =
                                  kMagicMethodSpecs[static_cast<size_t>(magic_method)].result};
    signature.flags.set(FuncFlag::kGenerator, magic_method == MagicMethod::kIterate);
    DefineMagicMethod(b, owner, magic_method, signature);
  }
  return RecordImplicitCall(b, slot);
}

// The first clone decides whether __clone exists. A __clone defined later could call a function
// that contains an earlier clone, and recurse without bound.
bool MayClone(Builder& b, ClassIndex cls) {
  ClassInfo::MagicMethodSlot& slot = GetSlot(b.state, cls, MagicMethod::kClone);
  if (slot.status == Status::kInProgress || b.state.GetRootClass(cls).is_throwable) return false;
  if (slot.func_info != 0 || b.state.ShouldUse(Feature::kMagicMethods, 70))
    GetOrDefineMagicMethod(b, cls, MagicMethod::kClone);
  slot.status = Status::kFinalized;
  return true;
}

bool TryPushInvocableObject(Builder& b, FunctionInfo signature) {
  const ClassIndex cls = ChooseClass(b);
  const ClassInfo::MagicMethodSlot& slot = GetSlot(b.state, cls, MagicMethod::kInvoke);
  if (slot.status != Status::kAbsent) return false;
  DefineMagicMethod(b, cls, MagicMethod::kInvoke, signature);
  RecordImplicitCall(b, slot);
  PushNewObject(b, cls);
  return true;
}

}  // namespace hhfuzz::gen
