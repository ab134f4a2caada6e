#include "generators/code/lvalue_path.h"

#include "bytecode/ir/semantics.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/members.h"

namespace hhfuzz::gen {
namespace {

constexpr ValueKindMask kBases = kContainer | kObject;

bool IsImmutable(const GeneratorState& state, Type container) {
  return container.is(kCollection) && state.GetShape(container).collection >= CollectionType::kPair;
}

}  // namespace

bool LvaluePath::ChooseLvalue(Type expected_type) {
  if (!ChooseRoot(expected_type)) return false;
  type_ = root_type_;
  const bool is_root_lvalue = root_ == Root::kStatic || root_ == Root::kGlobal;
  while (length_ < kMaxSteps && exists_) {
    const bool must_step =
        length_ == 0 && (!is_root_lvalue || (access_kind_ == AccessKind::kRemove && cls_ != 0));
    const bool should_step =
        type_.may_be(kBases) && (!b_.state.IsSubtype(type_, expected_type) ||
                                 b_.random.DrawChance(b_.target_property != nullptr ? 85 : 55));
    if (!must_step && !should_step) break;
    if (!ChooseStep(expected_type)) return false;
  }
  if (!b_.state.IsSubtype(type_, expected_type) || !HasInstruction()) return false;
  if (may_throw_ && b_.error_policy == ErrorPolicy::kNoErrors) return false;
  b_.may_throw |= may_throw_;
  return true;
}

// Whether the instruction set can express the access.
bool LvaluePath::HasInstruction() const {
  if (length_ == 0)
    return root_ != Root::kGlobal || access_kind_ != AccessKind::kUpdate ||
           b_.state.HasOpcode(Op::kSetOpG);
  return access_kind_ != AccessKind::kRemove || steps_[length_ - 1].property == nullptr ||
         !b_.state.semantics->unset_requires_element_key;
}

bool LvaluePath::ChooseRoot(Type expected_type) {
  GeneratorState& state = b_.state;
  DecisionSource& random = b_.random;
  const uint32_t selector = random.DrawBelow(100);
  const Type expected_member_type = random.DrawChance(65)         ? expected_type
                                    : expected_type.kinds == kAny ? kContainer
                                                                  : kAny;
  if (b_.target_property != nullptr && random.DrawChance(90)) return ChooseTargetPropertyRoot();
  const bool prefers_recent_variables = b_.prefers_recent_variables();
  if (b_.scope.has_this && !prefers_recent_variables && random.DrawChance(55)) {
    root_ = Root::kThis;
    root_type_ = {kObject, b_.scope.cls};
    // A method can also access the private properties of other instances of its class.
    if (random.DrawChance(20)) root_ = Root::kValue;
    return true;
  }
  if (selector < (b_.scope.cls != 0 ? 40 : 14) && !prefers_recent_variables &&
      state.HasFeature(Feature::kStatics) && state.HasFeature(Feature::kClasses)) {
    root_ = Root::kStatic;
    cls_ = ChooseClass(b_);
    member_ = ChooseMember(b_, Member::Kind::kStaticProperty, cls_, expected_member_type);
  } else if (selector >= 65 && !prefers_recent_variables && state.HasFeature(Feature::kGlobals)) {
    root_ = Root::kGlobal;
    member_ = ChooseGlobal(b_, expected_member_type,
                           access_kind_ == AccessKind::kWrite || random.DrawChance(25));
    may_throw_ = access_kind_ != AccessKind::kQuietRead;
  } else {
    ValueKindMask kinds =
        kBases | (random.DrawChance(25) ? kString : 0) | (random.DrawChance(50) ? kNull : 0);
    if (prefers_recent_variables) kinds |= kNull;
    if (b_.ShouldInjectError()) kinds = kAny | kUnset;
    variable_ = b_.FindVariable(kinds, is_mutating() ? b_.locked_variables : 0);
    if (variable_ != kNoLocal && !b_.GetVariableType(variable_).is(kNull) &&
        random.DrawChance(90)) {
      root_type_ = b_.GetVariableType(variable_);
      return true;
    }
    if (random.DrawChance(50) || (state.enabled_kinds & kBases) == 0) return false;
    root_ = Root::kValue;
    root_type_ = expected_type.kinds != kAny && random.DrawChance(60)
                     ? MakeSingletonType(state, kVec, expected_type)
                     : ChooseType(b_, kBases);
    return true;
  }
  if (member_ == nullptr) return false;
  root_type_ = member_->type;
  may_throw_ |= member_->access_may_throw || state.GetRootClass(cls_).may_fail_to_initialize;
  return true;
}

bool LvaluePath::ChooseTargetPropertyRoot() {
  const Member& target_property = *b_.target_property;
  if (target_property.kind == Member::Kind::kStaticProperty) {
    root_ = Root::kStatic;
    cls_ = target_property.owner;
    member_ = &target_property;
    root_type_ = target_property.type;
    may_throw_ =
        target_property.access_may_throw || b_.state.GetRootClass(cls_).may_fail_to_initialize;
  } else {
    root_ = b_.scope.has_this && b_.random.DrawChance(65) ? Root::kThis : Root::kValue;
    root_type_ = {kObject, target_property.owner};
  }
  return true;
}

bool LvaluePath::ChooseStep(Type expected_type) {
  Step& step = steps_[length_++];
  step.container = type_;
  may_throw_ |= access_kind_ != AccessKind::kQuietRead && !type_.is(kBases);
  const Type base = type_.only(kHasDetail);
  if (!base.is(kObject)) return ChooseElement(base.is(kContainer) ? base : type_, step);
  if (base.detail == 0) return false;
  const Type expected_member_type =
      length_ == kMaxSteps || b_.random.DrawChance(75) ? expected_type : kContainer;
  const Member* target_property = length_ == 1 ? b_.target_property : nullptr;
  const bool is_target_property = target_property != nullptr &&
                                  target_property->kind == Member::Kind::kProperty &&
                                  b_.state.IsSubclass(base.detail, target_property->owner);
  step.property = is_target_property ? target_property
                                     : ChooseMember(b_, Member::Kind::kProperty, base.detail,
                                                    expected_member_type);
  if (step.property == nullptr) return false;
  may_throw_ |= step.property->access_may_throw;
  type_ = step.property->type;
  // Unsetting a property makes every later read fail, so it is rare.
  return access_kind_ != AccessKind::kRemove || type_.may_be(kBases) || b_.random.DrawChance(25);
}

bool LvaluePath::ChooseElement(Type container, Step& step) {
  GeneratorState& state = b_.state;
  DecisionSource& random = b_.random;
  const ValueKindMask layout = state.GetLayoutKind(container);
  may_throw_ |= is_mutating() && IsImmutable(state, container);
  if (!container.is(kContainer)) {
    // A string offset can be read or assigned. Updating or unsetting it is a fatal error.
    const bool is_fatal = container.may_be(kString) && (access_kind_ == AccessKind::kUpdate ||
                                                        access_kind_ == AccessKind::kRemove);
    if (is_fatal && b_.error_policy != ErrorPolicy::kAllowFatal) return false;
    step.key = Type::MakeSmallInt(random.DrawBelow(3));
    type_ = container.is(kString) ? Type(kString, 0, kZeroLiteralIndex + 2) : kAny;
    exists_ = false;
    return true;
  }
  const Shape& shape = state.GetShape(container);
  const uint32_t existing_key_percent =
      access_kind_ == AccessKind::kWrite                               ? 45
      : access_kind_ == AccessKind::kQuietRead                         ? 55
      : b_.target_property != nullptr || b_.prefers_recent_variables() ? 60
                                                                       : 92;
  const bool only_appends = access_kind_ == AccessKind::kWrite && layout == kKeyset;
  if (shape.size > 0 && !only_appends && random.DrawChance(existing_key_percent)) {
    const Shape::Entry& entry = shape.entries[random.DrawBelow(shape.size)];
    step.key = entry.key;
    type_ = entry.element;
    may_throw_ |= access_kind_ == AccessKind::kUpdate
                      ? layout == kKeyset
                      : access_kind_ == AccessKind::kRemove && layout == kVec;
    return true;
  }
  exists_ = false;
  type_ = state.GetElementType(container);
  if (access_kind_ == AccessKind::kWrite && layout != kDict && !b_.ShouldInjectError()) return true;
  step.key = ChooseKey(
      state, access_kind_ == AccessKind::kQuietRead && random.DrawChance(40) ? kDict : layout);
  const bool cannot_throw = access_kind_ == AccessKind::kQuietRead ||
                            (layout == kDict && (access_kind_ == AccessKind::kWrite ||
                                                 access_kind_ == AccessKind::kRemove));
  may_throw_ |= !cannot_throw;
  return cannot_throw ||
         random.DrawChance(b_.target_property != nullptr || b_.prefers_recent_variables() ? 90
                                                                                          : 40);
}

bool LvaluePath::may_change_type() const {
  if (root_ != Root::kVariable && root_ != Root::kValue) return false;
  if (root_ == Root::kVariable && (b_.type_pinned_variables & GetVariableBit(variable_)) != 0 &&
      exists_)
    return false;
  for (uint32_t i = 0; i < length_; ++i) {
    if (!steps_[i].container.without(kNull).is(kVec | kDict)) return false;
  }
  return true;
}

bool LvaluePath::is_variable_element() const {
  for (uint32_t i = 0; i < length_; ++i) {
    if (steps_[i].property != nullptr) return false;
  }
  return root_ == Root::kVariable;
}

void LvaluePath::PushElementKey(Step& step) {
  if (!step.key) {
    step.operand = {.kind = KeyKind::kW};
    return;
  }
  // A write at an arbitrary offset could pad a string to a huge length.
  const bool must_be_small = is_mutating() && step.container.may_be(kString);
  const bool may_be_any = !exists_ && &step == &steps_[length_ - 1] && !must_be_small &&
                          (access_kind_ == AccessKind::kQuietRead || step.container.is(kDict));
  const uint32_t selector = b_.random.DrawBelow(100);
  if (selector < 25 && !must_be_small) {
    const LocalId variable = b_.FindVariable(may_be_any ? kArrayKey : step.key.kinds);
    if (variable != kNoLocal && (may_be_any || b_.GetVariableType(variable) == step.key)) {
      step.operand = MemberKey::OfLocal(KeyKind::kEL, b_.func.named(variable));
      if (b_.GetVariableType(variable) != step.key) step.key.literal_index = 0;
      return;
    }
  }
  if (selector >= 55) {
    step.operand = step.key.is(kInt)
                       ? MemberKey::OfInt(GetIntLiteral(step.key.literal_index))
                       : MemberKey::OfName(KeyKind::kET,
                                           b_.state.names.GetStringLiteral(step.key.literal_index));
    return;
  }
  if (must_be_small) {
    PushScalarLiteral(b_, step.key);
  } else if (may_be_any && b_.random.DrawChance(50)) {
    PushOperand(b_, b_.state.ShouldUse(Feature::kPointers, 15) ? kClass : kArrayKey);
    step.key.literal_index = 0;
  } else {
    PushKey(b_, step.key);
  }
  step.operand = MemberKey::OfSlot(KeyKind::kEC, cells_++);
}

void LvaluePath::PushPropertyName(Step& step) {
  const StringId name =
      b_.ShouldInjectError() ? b_.state.InternName("absent") : step.property->name;
  if (!b_.state.ShouldUse(Feature::kDynamicNames, 25)) {
    const bool is_null_safe = !is_mutating() && b_.random.DrawChance(20);
    step.operand = MemberKey::OfName(is_null_safe ? KeyKind::kQT : KeyKind::kPT, name);
    return;
  }
  PushName(b_, name);
  const LocalId variable =
      length_ == 1 && !is_mutating() && b_.random.DrawChance(40)
          ? b_.ChooseTarget(b_.type_pinned_variables | GetVariableBit(variable_))
          : kNoLocal;
  if (variable != kNoLocal) {
    b_.EmitStore(variable, kString);
    step.operand = MemberKey::OfLocal(KeyKind::kPL, b_.func.named(variable));
  } else {
    step.operand = MemberKey::OfSlot(KeyKind::kPC, cells_++);
  }
}

// Pushes the class operand of a static property. A private one needs its exact owner, because
// subclasses do not inherit it.
void LvaluePath::PushClass() {
  // A trait has its own copy of the static property.
  if (member_->declaring_class->attrs.has(Attr::kTrait) && member_->visibility == Attr::kPublic &&
      b_.random.DrawChance(12)) {
    b_.Emit(Op::kResolveClass).set_class_name(member_->declaring_class->name);
  } else if (member_->visibility == Attr::kPrivate && !member_->is_lsb &&
             !b_.ShouldInjectFatalError()) {
    PushExactClassPointer(b_, member_->owner);
  } else {
    PushClassPointer(b_, cls_);
  }
}

void LvaluePath::PushOperands() {
  if (root_ == Root::kThis) b_.Emit(Op::kCheckThis);
  if (root_ == Root::kValue) {
    PushExpression(b_, root_type_);
    cells_ = 1;
  } else if (member_ != nullptr) {
    if (b_.state.ShouldUse(Feature::kDynamicNames, 35)) {
      PushName(b_, b_.ShouldInjectFatalError() ? b_.state.InternName("absent") : member_->name);
    } else {
      b_.EmitString(member_->name);
    }
    if (root_ == Root::kStatic) PushClass();
    cells_ = root_ == Root::kStatic ? 2 : 1;
    // Without BaseGC, the steps apply to a copy of the global.
    if (root_ == Root::kGlobal && length_ > 0 && !b_.state.HasOpcode(Op::kBaseGC)) {
      b_.Emit(Op::kCGetG);
      root_ = Root::kValue;
    }
  }
  // Lock the base variable, so that the operand code cannot change its type.
  const ScopedOverride lock_variable(b_.locked_variables,
                                     b_.locked_variables | GetVariableBit(variable_));
  for (uint32_t i = 0; i < length_; ++i) {
    if (steps_[i].property != nullptr) {
      PushPropertyName(steps_[i]);
    } else {
      PushElementKey(steps_[i]);
    }
  }
  if (length_ > 0 && root_ != Root::kStatic &&
      b_.state.ShouldUse(Feature::kNonCanonicalBytecode, 25)) {
    kept_cells_ = b_.random.DrawBetween(0, cells_);
  }
}

// Returns the readonly check for `step`, where -1 denotes a static property base. A write to an
// element must check the last property before that element.
ReadonlyOp LvaluePath::ChooseReadonlyOp(int step, MOpMode mode) const {
  const bool is_last = step + 1 == static_cast<int>(length_);
  const bool writes = mode == MOpMode::kDefine || mode == MOpMode::kUnset;
  const bool is_relaxed = b_.state.ShouldUse(Feature::kReadonly, 35);
  if (writes && is_last) {
    return is_relaxed && access_kind_ == AccessKind::kWrite ? ReadonlyOp::kReadonly
                                                            : ReadonlyOp::kAny;
  }
  bool has_later_property = false;
  for (uint32_t i = step + 1; i < length_; ++i) has_later_property |= steps_[i].property != nullptr;
  if (writes && !has_later_property) {
    return is_relaxed ? ReadonlyOp::kCheckROCOW : ReadonlyOp::kCheckMutROCOW;
  }
  return is_relaxed || b_.random.DrawChance(30) ? ReadonlyOp::kAny : ReadonlyOp::kMutable;
}

MemberKey LvaluePath::GetMemberKey(uint32_t step, MOpMode mode, uint32_t cells) const {
  MemberKey key = steps_[step].operand;
  if (key.has_slot()) key.payload = cells - 1 - key.slot();
  if (key.is_property()) key.readonly = ChooseReadonlyOp(static_cast<int>(step), mode);
  return key;
}

void LvaluePath::EmitBase(MOpMode mode, uint32_t cells) {
  switch (root_) {
    case Root::kVariable:
      b_.EmitLocal(Op::kBaseL, variable_).set_subop(mode);
      break;
    case Root::kThis:
      b_.Emit(Op::kBaseH);
      break;
    case Root::kStatic: {
      const ReadonlyOp check = ChooseReadonlyOp(-1, mode);
      Instr& base = b_.Emit(Op::kBaseSC).set_subop(mode).set_readonly_op(check);
      base.set_stack_slot(cells - 1).set_second_stack_slot(cells - 2);
      break;
    }
    case Root::kGlobal:
      if (cells == 1 && b_.random.DrawChance(30)) {
        const Temporary name(b_);
        b_.EmitLocal(Op::kSetL, name.local());
        b_.EmitLocal(Op::kBaseGL, name.local()).set_subop(mode);
      } else {
        b_.Emit(Op::kBaseGC).set_stack_slot(cells - 1).set_subop(mode);
      }
      break;
    case Root::kValue:
      b_.Emit(Op::kBaseC).set_stack_slot(cells - 1).set_subop(mode);
  }
}

Instr& LvaluePath::EmitAccess(Op op, MOpMode mode) {
  const uint32_t cells = cells_ + InfoOf(op).fixed_inputs;
  EmitBase(mode == MOpMode::kInOut ? MOpMode::kWarn : mode, cells);
  for (uint32_t i = 0; i + 1 < length_; ++i) {
    const MemberKey key = GetMemberKey(i, mode, cells);
    b_.Emit(Op::kDim).set_subop(mode).set_key(key);
  }
  const MemberKey key = GetMemberKey(length_ - 1, mode, cells);
  return b_.EmitPopping(op, cells_ - kept_cells_).set_key(key);
}

void LvaluePath::DropKeptCells(bool has_result) {
  if (kept_cells_ == 0) return;
  const Temporary result(b_);
  if (has_result) result.EmitStore();
  for (uint32_t cell = kept_cells_; cell-- > 0;) {
    ConsumeValue(b_, cell == 0 && root_ == Root::kValue ? root_type_ : Type());
  }
  if (has_result) result.EmitMove();
}

// Returns the type of the container at `step` after a value of type `stored` is assigned to the
// lvalue, or after the lvalue is unset if `stored` is empty.
Type LvaluePath::GetTypeAfterStore(uint32_t step, Type stored) const {
  if (step == length_) return stored;
  GeneratorState& state = b_.state;
  const Step& current = steps_[step];
  const Type array = current.container.only(kHasDetail);
  if (!array.is(kVec | kDict)) return current.container;
  const Type element = GetTypeAfterStore(step + 1, stored);
  const Shape old = state.GetShape(array);
  const Type key = current.key ? current.key : Type::MakeSmallInt(old.size);
  Shape shape;
  for (uint32_t i = 0; i < old.size; ++i) {
    const bool is_replaced = old.entries[i].key == key;
    if (is_replaced && !element) continue;
    state.SetEntry(shape, old.entries[i].key, is_replaced ? element : old.entries[i].element);
  }
  const bool is_known =
      key.literal_index != 0 && (current.key || (array.is(kVec) && array.detail != 0));
  if (element && is_known && (array.is(kDict) || !current.key)) state.SetEntry(shape, key, element);
  return {current.container.kinds & ~kNull, state.shapes.Add(shape)};
}

void LvaluePath::RecordStore(Type stored) {
  if (root_ == Root::kVariable && b_.GetVariableType(variable_) == root_type_) {
    b_.RefineType(variable_, GetTypeAfterStore(0, stored));
    b_.MarkRecentlyUsed(variable_);
  }
}

void LvaluePath::EmitQuery(QueryMOp op) {
  const bool is_static = root_ == Root::kStatic;
  if (length_ > 0) {
    const MOpMode mode = op == QueryMOp::kCGet    ? MOpMode::kWarn
                         : op == QueryMOp::kInOut ? MOpMode::kInOut
                                                  : MOpMode::kNone;
    EmitAccess(Op::kQueryM, mode).set_subop(op);
    DropKeptCells(true);
  } else if (op == QueryMOp::kIsset) {
    b_.Emit(is_static ? Op::kIssetS : Op::kIssetG);
  } else if (is_static) {
    const ReadonlyOp check = ChooseReadonlyOp(-1, MOpMode::kWarn);
    b_.Emit(Op::kCGetS).set_readonly_op(check);
  } else {
    b_.Emit(Op::kCGetG);
  }
}

void LvaluePath::EmitSet(Type value) {
  if (length_ > 0) {
    EmitAccess(Op::kSetM, MOpMode::kDefine);
    RecordStore(value);
    DropKeptCells(true);
  } else if (root_ == Root::kStatic) {
    const ReadonlyOp check = ChooseReadonlyOp(-1, MOpMode::kDefine);
    b_.Emit(Op::kSetS).set_readonly_op(check);
  } else {
    b_.EmitSetGlobal();
  }
}

void LvaluePath::EmitSetOp(SetOpOp op, Type result) {
  if (length_ == 0) {
    b_.Emit(root_ == Root::kStatic ? Op::kSetOpS : Op::kSetOpG).set_subop(op);
    return;
  }
  EmitAccess(Op::kSetOpM, MOpMode::kDefine).set_subop(op);
  RecordStore(result);
  DropKeptCells(true);
}

void LvaluePath::EmitIncDec(IncDecOp op) {
  if (length_ == 0) {
    b_.Emit(root_ == Root::kStatic ? Op::kIncDecS : Op::kIncDecG).set_subop(op);
    return;
  }
  EmitAccess(Op::kIncDecM, MOpMode::kDefine).set_subop(op);
  DropKeptCells(true);
}

void LvaluePath::EmitUnset() {
  if (length_ == 0) {
    b_.Emit(Op::kUnsetG);
    return;
  }
  EmitAccess(Op::kUnsetM, MOpMode::kUnset);
  RecordStore({});
  DropKeptCells(false);
}

void LvaluePath::EmitRootDump() {
  if (root_ == Root::kValue) return;
  EmitVarDump(b_, [&] {
    if (root_ == Root::kVariable) {
      b_.EmitLocal(Op::kCGetQuietL, variable_);
    } else if (root_ == Root::kThis) {
      b_.Emit(Op::kBaseH);
      const MemberKey key = MemberKey::OfName(KeyKind::kPT, steps_[0].property->name);
      b_.EmitPopping(Op::kQueryM, 0).set_subop(QueryMOp::kCGetQuiet).set_key(key);
    } else {
      b_.EmitString(member_->name);
      if (root_ == Root::kStatic) PushClass();
      b_.Emit(root_ == Root::kStatic ? Op::kCGetS : Op::kCGetG);
    }
  });
}

}  // namespace hhfuzz::gen
