// Member sequences: a base, steps into elements and properties, and a final operation.

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/operators.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/properties.h"

namespace hhfuzz::eval {
namespace {

bool Writes(MOpMode mode) { return mode == MOpMode::kDefine || mode == MOpMode::kUnset; }

// Uninit for the key that appends.
Value GetKey(Machine& m, const MemberKey& key) {
  if (key.has_name()) return Value::Of(m.string(key.name()));
  if (key.kind == KeyKind::kEI) return Value::Int(key.integer());
  if (key.kind == KeyKind::kW) return {};
  const Value* cell = key.has_slot() ? &m.Top(key.slot()) : ReadLocal(m, key.local());
  if (cell == nullptr) return Value::Failed();
  if (IsClassPointer(*cell)) return ClassToString(m, *cell, "string key conversion");
  return cell->is_uninit() ? Value::Null() : *cell;
}

const Value* OrAppend(const Value& key) { return key.is_uninit() ? nullptr : &key; }

Value Read(Machine& m, const MemberKey& key, MOpMode mode) {
  HH_TRY(name, GetKey(m, key));
  const Value& base = *m.member->base;
  if (!key.is_property()) return GetElement(m, base, name, mode);
  if (key.kind != KeyKind::kQT) return GetProperty(m, base, name, mode, key.readonly);
  // A null-safe read warns of a base that is no object, but not of a missing property.
  if (base.is_null_or_uninit()) return Value::Null();
  return GetProperty(m, base, name, base.is_object() ? MOpMode::kNone : mode, key.readonly);
}

bool StepIntoElement(Machine& m, const Value& key, MOpMode mode) {
  MemberState& member = *m.member;
  // The step may overwrite the temporary that is the base, so a collection is retained separately.
  const bool is_collection = member.base->is_object();
  if (is_collection) {
    member.object = Value(*member.base);
    member.is_shared = true;
    member.property = nullptr;
  }
  Value& base = is_collection ? member.object : *member.base;
  Value* element = key.is_uninit() ? NewElementForWrite(m, base, member.scratch)
                                   : ElementForWrite(m, base, key, mode, member.scratch);
  if (element == nullptr) return false;
  const Value* container = element != &member.scratch ? ContainerElements(base) : nullptr;
  if (element != &base) member.container = container != nullptr ? container->cell() : nullptr;
  member.base = element;
  if (member.forbids_objects && element->is_object() && !key.is_uninit()) {
    return m.Throw("ReadonlyViolationException", "Readonly collections cannot be modified.");
  }
  return true;
}

bool UseGlobalAsBase(Machine& m, const Value& name_cell, MOpMode mode) {
  HH_TRY(name, ToString(m, name_cell.is_uninit() ? Value::Null() : name_cell));
  Value& globals = GetGlobals(m);
  if (globals.as_array().Find(name) == nullptr) {
    if (mode == MOpMode::kWarn) {
      return m.Throw("OutOfBoundsException",
                     absl::StrCat("Undefined index: ", name.as_string().view()));
    }
    if (mode != MOpMode::kDefine) {
      m.member->SetTemporary(Value::Null());
      return true;
    }
    Array::Set(m.heap(), globals, name, Value::Null());
  }
  m.member->base = Array::FindMutable(m.heap(), globals, name);
  m.member->container = globals.cell();
  m.member->is_shared = true;
  return true;
}

Flow Finish(Machine& m, uint32_t popped, Value result) {
  m.member->Finish();
  return m.Replace(popped, std::move(result));
}

void ReportPropertyWrite(Machine& m) {
  const MemberState& member = *m.member;
  if (member.property == nullptr) return;
  m.NoteProperty(*member.property, *member.property_value,
                 member.property->is(Attr::kStatic) ? nullptr : LateBoundIn(member.object));
}

// Reports a successful write to the observer.
void NoteWrite(Machine& m, bool base_is_collection) {
  if (m.member->is_shared || base_is_collection) m.NoteEffect("wrote outside its frame");
  ReportPropertyWrite(m);
}

Flow FinishWrite(Machine& m, uint32_t popped, bool base_is_collection, Value result) {
  // A failed update may already have changed the property.
  result.failed() ? ReportPropertyWrite(m) : NoteWrite(m, base_is_collection);
  return Finish(m, popped, std::move(result));
}

Flow FinishWithoutResult(Machine& m, uint32_t popped) {
  m.member->Finish();
  m.Drop(popped);
  return Flow::kNext;
}

}  // namespace

Flow ExecOtherBase(Machine& m, const Instr& instr) {
  m.member->forbids_objects = false;
  const auto mode = instr.subop<MOpMode>();
  switch (instr.op()) {
    case Op::kBaseC:
      m.member->base = &m.Top(instr.stack_slot());
      return Flow::kNext;
    case Op::kBaseGC:
      return UseGlobalAsBase(m, m.Top(instr.stack_slot()), mode);
    case Op::kBaseGL:
      return UseGlobalAsBase(m, m.frame->locals[instr.local()], mode);
    default:
      break;
  }
  const Value& name = m.Top(instr.stack_slot());
  HH_TRY(access,
         AccessStatic(m, name.is_uninit() ? Value::Null() : name, m.Top(instr.second_stack_slot()),
                      Writes(mode) ? StaticUse::kUpdate : StaticUse::kRead));
  const LinkedProperty& property = *access->property;
  m.member->base = access->value;
  m.member->is_shared = true;
  m.member->property = &property;
  m.member->property_value = access->value;
  return CheckReadonly(m, *access->cls, *property.name, property.is(Attr::kReadonly),
                       *access->value, instr.readonly_op(), Writes(mode));
}

Flow ExecDim(Machine& m, const Instr& instr) {
  const MemberKey key = instr.key();
  const auto mode = instr.subop<MOpMode>();
  if (!Writes(mode)) {
    HH_TRY(value, Read(m, key, mode));
    m.member->SetTemporary(std::move(value));
    return Flow::kNext;
  }
  HH_TRY(name, GetKey(m, key));
  return key.is_property() ? StepIntoProperty(m, name, mode, key.readonly)
                           : StepIntoElement(m, name, mode);
}

Flow ExecQueryMember(Machine& m, const Instr& instr) {
  const MemberKey key = instr.key();
  switch (instr.subop<QueryMOp>()) {
    case QueryMOp::kCGet:
      return Finish(m, instr.count(), Read(m, key, MOpMode::kWarn));
    case QueryMOp::kCGetQuiet:
      return Finish(m, instr.count(), Read(m, key, MOpMode::kNone));
    case QueryMOp::kInOut:
      return Finish(m, instr.count(), Read(m, key, MOpMode::kInOut));
    case QueryMOp::kIsset:
      break;
  }
  HH_TRY(name, GetKey(m, key));
  const Value& base = *m.member->base;
  HH_TRY(is_set, key.is_property() ? IssetProperty(m, base, name) : IssetElement(m, base, name));
  return Finish(m, instr.count(), Value::Bool(*is_set));
}

Flow ExecSetMember(Machine& m, const Instr& instr) {
  const MemberKey key = instr.key();
  HH_TRY(name, GetKey(m, key));
  Value& base = *m.member->base;
  const bool is_collection = base.is_object() && !key.is_property();
  return FinishWrite(m, instr.count() + 1, is_collection,
                     key.is_property() ? SetProperty(m, base, name, m.Top(), key.readonly)
                                       : SetElement(m, base, OrAppend(name), m.Top()));
}

Flow ExecUpdateMember(Machine& m, const Instr& instr) {
  const MemberKey key = instr.key();
  HH_TRY(name, GetKey(m, key));
  Value& base = *m.member->base;
  const bool assigns = instr.op() == Op::kSetOpM;
  const uint32_t popped = instr.count() + (assigns ? 1 : 0);
  const Value operand = assigns ? m.Top() : Value();
  if (key.is_property()) {
    const auto update = [&](Value& target) { return ApplyUpdate(m, instr, target, operand); };
    return FinishWrite(m, popped, false, UpdateProperty(m, base, name, !assigns, update));
  }
  const bool is_collection = base.is_object();
  return FinishWrite(m, popped, is_collection,
                     assigns
                         ? SetOpElement(m, base, OrAppend(name), instr.subop<SetOpOp>(), operand)
                         : IncDecElement(m, base, OrAppend(name), instr.subop<IncDecOp>()));
}

Flow ExecUnsetMember(Machine& m, const Instr& instr) {
  HH_TRY(name, GetKey(m, instr.key()));
  Value& base = *m.member->base;
  const bool is_collection = base.is_object() && !instr.key().is_property();
  HH_DO(instr.key().is_property() ? UnsetProperty(m, base, name) : UnsetElement(m, base, name));
  NoteWrite(m, is_collection);
  return FinishWithoutResult(m, instr.count());
}

Flow ExecSetRange(Machine& m, const Instr& instr) {
  HH_DO(SetRange(m, *m.member->base, Value(m.Top(2)), Value(m.Top(1)), Value(m.Top()),
                 instr.element_size(), instr.subop<SetRangeOp>()));
  NoteWrite(m, false);
  return FinishWithoutResult(m, instr.count() + 3);
}

}  // namespace hhfuzz::eval
