// Instance and static properties. What the index knows of one holds at all times, so no other code
// can invalidate it.

#include <algorithm>

#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

// The private property that `base->name` certainly is, or null.
PropInfo* OwnProperty(Interp& in, Type base, const String* name) {
  const Scope scope = in.info().scope;
  if (name == nullptr || scope.cls == nullptr || !base.Could(kObj) || !base.has_class() ||
      !base.cls().Extends(*scope.cls)) {
    return nullptr;
  }
  return in.index().FindPrivateProperty(scope, *name);
}

bool AllowsReading(const PropInfo& property, ReadonlyOp readonly) {
  const Attrs attrs = property.decl->attrs;
  return !attrs.has(Attr::kInternal) &&
         (readonly == ReadonlyOp::kAny ||
          (readonly == ReadonlyOp::kMutable && !attrs.has(Attr::kReadonly)));
}

void WriteStaticProperty(Interp& in, Type cls, Type name, Type value) {
  if (in.records_writes()) in.index().StoreStaticProperty(cls.Only(kCls), KnownName(name), value);
}

// Whether SetS finds its property, and that takes the value as it is.
bool IsSetWithoutError(Interp& in, Type cls, const String* name, Type value) {
  if (name == nullptr || !cls.Is(kCls) || !cls.has(Detail::kExact) || cls.cls().init_may_raise)
    return false;
  const auto found = in.index().FindStaticProperty(cls, *name, in.info().scope);
  return found.is_certain && std::ranges::all_of(found.members(), [&](const PropInfo* property) {
           return !property->decl->attrs.has(Attr::kIsConst) &&
                  property->constraint.AlwaysHolds(in.types(), value);
         });
}

// Gives the declaration the constant that an initializer would set.
bool MoveToDeclaration(Interp& in, const Property& property, Type constant) {
  const ClassInfo& cls = *in.info().cls;
  if (!in.is_rewriting() || !in.index().InitializesWithoutSideEffects(cls) || constant.Is(kLabel))
    return false;
  Value literal;
  const auto folded =
      in.constant_folder().Fold({&constant, 1}, [&](Host& /*host*/, absl::Span<Value> values) {
        return literal = IsLiteral(values[0]) ? in.pool().MakeStatic(values[0]) : Value::Failed();
      });
  if (!folded.has_value() || !in.Reduce(Rule::kMoveInitialValue, {kPop})) return false;
  Property& moved = in.analyzer().GetOutputProperty(cls, property);
  moved.initial = literal;
  moved.attrs.set(Attr::kDeepInit, false);
  return true;
}

}  // namespace

const String* KnownName(Type type) {
  return type.Is(kStr) && type.has(Detail::kName) ? &type.string() : nullptr;
}

Type AssignedValue(Type value) { return value.Could(kClassLike) ? value.Or(kStr) : value; }

Outcome ReadProperty(Interp& in, Type base, const String* name, ReadonlyOp readonly) {
  if (!base.Could(kObj)) return {kNull};
  PropInfo* property = OwnProperty(in, base, name);
  if (property == nullptr) return {kCell};
  const Type type = in.Read(property->contents);
  if (!base.Is(kObj)) return {type.Or(kNull)};
  return {type, !type.Could(kUninit) && AllowsReading(*property, readonly)};
}

Outcome ReadUsersProperty(Interp& in, const ClassInfo& trait, const String& name,
                          ReadonlyOp readonly) {
  const Candidates<const ClassInfo>& users = in.index().GetTraitUsers(trait);
  if (!users.is_complete || users.members().empty()) return {kCell};
  Outcome all{kBottom, true};
  for (const ClassInfo* user : users.members()) {
    PropInfo* property = in.index().FindPrivateProperty({user}, name);
    if (property == nullptr) return {kCell};
    all = {Union(in.types(), all.type, in.Read(property->contents)),
           all.is_safe && AllowsReading(*property, readonly)};
  }
  return {all.type, all.is_safe && !all.type.Could(kUninit)};
}

bool WriteProperty(Interp& in, Type base, const String* name, Type value, ReadonlyOp readonly) {
  const Scope scope = in.info().scope;
  const Type instances = scope.cls != nullptr ? Type::SubclassOf(kObj, *scope.cls) : kObj;
  if (!CouldBe(in.types(), base, instances)) return false;
  bool records_write = in.records_writes();
  if (HH_FAULT(in.faults(), ClosureWritesUnseen) && in.info().is_created) records_write = false;
  if (records_write) in.index().StorePrivateProperty(scope, name, value);
  const PropInfo* property = OwnProperty(in, base, name);
  return property != nullptr && base.Is(kObj) && readonly == ReadonlyOp::kAny &&
         !property->decl->attrs.has(Attr::kInternal) && !in.index().MayHaveConstProperties(base) &&
         property->constraint.AlwaysHolds(in.types(), value);
}

Outcome ReadStaticProperty(Interp& in, Type cls, const String* name, ReadonlyOp readonly) {
  if (!cls.Could(kCls)) return {};
  if (name == nullptr) return {kCell};
  const auto found = in.index().FindStaticProperty(cls.Only(kCls), *name, in.info().scope);
  if (!found.is_complete) return {kCell};
  // The first use of a class initializes it, and here that may be any subclass.
  Outcome outcome{kBottom, found.is_certain && cls.Is(kCls) && cls.has(Detail::kExact) &&
                               !cls.cls().init_may_raise};
  for (PropInfo* property : found.members()) {
    outcome.type = Union(in.types(), outcome.type, in.Read(property->contents));
    outcome.is_safe = outcome.is_safe && AllowsReading(*property, readonly);
  }
  outcome.is_safe = outcome.is_safe && !outcome.type.Could(kUninit);
  return outcome;
}

void DoCGetS(Interp& in, const Instr& instr) {
  const Outcome read = ReadStaticProperty(in, in.Top(), KnownName(in.Top(1)), instr.readonly_op());
  in.Finish({read.type.AsRead(), read.is_safe});
}

// A property that is missing or hidden is not set, and only a safe read rules those out.
void DoIssetS(Interp& in, const Instr& /*instr*/) {
  if (!in.Top().Could(kCls)) return in.Stop();
  const Outcome read = ReadStaticProperty(in, in.Top(), KnownName(in.Top(1)), ReadonlyOp::kAny);
  const Type value = read.type.AsRead();
  bool may_be_missing = !read.is_safe;
  if (HH_FAULT(in.faults(), SeedIssetSTrustsPartialLookup)) may_be_missing = false;
  in.Finish({MakeBool(value.Could(~kNull), value.Could(kNull) || may_be_missing), read.is_safe});
}

void DoSetS(Interp& in, const Instr& instr) {
  if (!in.Top(1).Could(kCls)) return in.Stop();
  if (instr.readonly_op() == ReadonlyOp::kAny &&
      IsSetWithoutError(in, in.Top(1), KnownName(in.Top(2)), in.Top())) {
    in.MarkNoThrow();
  }
  WriteStaticProperty(in, in.Top(1), in.Top(2), in.Top());
  in.Finish({AssignedValue(in.Top())});
}

void DoUpdateS(Interp& in, const Instr& instr) {
  const uint32_t above = instr.op() == Op::kSetOpS ? 1 : 0;
  const Type cls = in.Top(above);
  const Type name = in.Top(above + 1);
  const Type old = ReadStaticProperty(in, cls, KnownName(name), ReadonlyOp::kAny).type;
  if (old.empty()) return in.Stop();
  const Update update = InferUpdate(in, instr, old.AsRead());
  if (update.is_safe && !old.Could(kUninit) &&
      IsSetWithoutError(in, cls, KnownName(name), update.stored)) {
    in.MarkNoThrow();
  }
  WriteStaticProperty(in, cls, name, update.stored);
  in.Finish({update.stored.empty() ? kBottom : AssignedValue(update.result)});
}

void DoCheckProp(Interp& in, const Instr& /*instr*/) {
  if (!in.info().is_plain_initializer) return in.Push(kBool);
  if (!in.Reduce(Rule::kFoldCheckProp, {Instr(Op::kFalse)})) in.Finish({kFalse, true});
}

void DoInitProp(Interp& in, const Instr& instr) {
  if (const FuncInfo& func = in.info(); func.is_plain_initializer) {
    const std::vector<Property>& properties = func.cls->decl->properties;
    const Property& property = *std::ranges::find_if(
        properties, [&](const Property& p) { return p.name == instr.name(); });
    if (in.index().Resolve(property, *func.cls, *func.cls).AlwaysHolds(in.types(), in.Top())) {
      if (MoveToDeclaration(in, property, in.Top())) return;
      in.MarkNoThrow();
    }
  }
  Type value = in.Pop();
  if (!in.records_writes()) return;
  const String& name = in.string(instr.name());
  if (instr.subop<InitPropOp>() == InitPropOp::kStatic) {
    in.index().StoreStaticProperty(kCls, &name, value);
  } else {
    if (HH_FAULT(in.faults(), PropertyInitialiserIsUncounted)) value = value.Without(kObj);
    in.index().StorePrivateProperty(in.info().scope, &name, value);
  }
}

}  // namespace hhfuzz::opt
