// Member sequences. A read narrows the base step by step. A write also remembers each container on
// the way, and at the end rebuilds their types from the inside out, back to a local, a stack cell
// or a property.

#include <ranges>

#include "optimizer/faults/interp_faults.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

using Root = MemberBase::Root;

bool Writes(MOpMode mode) { return mode == MOpMode::kDefine || mode == MOpMode::kUnset; }

void StartAt(Interp& in, Type type, Root root, uint32_t root_index = 0) {
  MemberBase& base = in.base();
  base.type = type.AsRead();
  base.root = root;
  base.root_index = root_index;
  base.steps.clear();
  if (type.empty()) in.Stop();
}

// Bottom if reading it always throws. The key that appends is Uninit.
Outcome GetKeyType(Interp& in, const MemberKey& key) {
  if (key.has_name()) return {Type::Named(kStaticStr, in.string(key.name())), true};
  if (key.kind == KeyKind::kEI) return {Type::Int(key.integer()), true};
  if (key.kind == KeyKind::kW) return {kUninit, true};
  const Type type = key.has_slot() ? in.Top(key.slot()) : in.LocalType(key.local().id);
  return {type.Without(kUninit), !type.Could(kUninit) && ConvertsWithoutWarning(in, type)};
}

// Puts a constant key into the instruction.
bool InlineKey(Interp& in, const Instr& instr, Outcome key) {
  const MemberKey old = instr.key();
  if (!in.is_rewriting() || !(old.has_slot() || old.has_local()) || !key.is_safe) return false;
  if (!key.type.Is(old.is_property() ? kStr : kArrayKey)) return false;
  const std::optional<Instr> literal = in.ConstantInstr(key.type);
  if (!literal.has_value()) return false;
  MemberKey inlined =
      key.type.Is(kInt)
          ? MemberKey::OfInt(literal->integer())
          : MemberKey::OfName(old.is_property() ? KeyKind::kPT : KeyKind::kET, literal->name());
  inlined.readonly = old.readonly;
  return in.Reduce(old.is_property() ? Rule::kInlinePropertyName : Rule::kInlineElementKey,
                   {Instr(instr).set_key(inlined)});
}

// The key's type, or nothing if the instruction was rewritten or never completes.
std::optional<Outcome> TakeKey(Interp& in, const Instr& instr) {
  const Outcome key = GetKeyType(in, instr.key());
  if (InlineKey(in, instr, key)) return std::nullopt;
  if (!key.type.empty()) return key;
  in.Stop();
  return std::nullopt;
}

Outcome PropertyOfBase(Interp& in, const String* name, ReadonlyOp readonly) {
  const MemberBase& base = in.base();
  const ClassInfo* trait = in.info().scope.trait;
  if (trait != nullptr && name != nullptr && base.root == Root::kThis && base.steps.empty()) {
    return ReadUsersProperty(in, *trait, *name, readonly);
  }
  return ReadProperty(in, base.type, name, readonly);
}

Outcome Read(Interp& in, const MemberKey& member, Outcome key, MOpMode mode) {
  const Type base = in.base().type;
  Outcome read;
  if (!member.is_property()) {
    read = ReadElement(in, base, key.type, mode);
    read.is_safe = read.is_safe && member.readonly != ReadonlyOp::kReadonly;
  } else if (member.kind == KeyKind::kQT && base.Is(kNull)) {
    read = {kNull, true};
  } else {
    read = PropertyOfBase(in, KnownName(key.type), member.readonly);
  }
  return {read.type.AsRead(), read.is_safe && key.is_safe};
}

// The container after `element` has been written through one of its elements.
Type Rebuild(Interp& in, const MemberBase::Step& step, Type element) {
  TypeContext& types = in.types();
  const Type through =
      WithElement(types, step.container.Only(kFilledVec | kFilledDict), step.key, element);
  const Type rest =
      step.may_be_absent ? step.container.AnyStaticness() : step.container.Without(kArray);
  return Union(types, through, rest);
}

// Ends a write: the current base now has this type.
void Commit(Interp& in, Type type) {
  MemberBase& base = in.base();
  if (type.empty()) return in.Stop();
  if (base.root == Root::kElsewhere || base.root == Root::kThis) return;
  for (const auto& step : std::views::reverse(base.steps)) type = Rebuild(in, step, type);
  switch (base.root) {
    case Root::kLocal:
      return in.SetLocal(base.root_index,
                         in.LocalType(base.root_index).Could(kUninit) ? OrUnset(type) : type);
    case Root::kCell:
      return in.Overwrite(base.root_index, type);
    case Root::kProperty:
      WriteProperty(in, base.owner, base.name, type, ReadonlyOp::kAny);
      return;
    default:
      if (in.records_writes()) in.index().StoreStaticProperty(base.owner, base.name, type);
  }
}

// A write to a property leaves the object where it is, but has copied the arrays that lead to it.
void CommitPath(Interp& in) {
  if (!in.base().steps.empty()) Commit(in, in.base().type);
}

// The element that a write passes through or updates. What is no container gives a temporary.
Type ElementForWrite(Interp& in, Type key, MOpMode mode) {
  const Type base = in.base().type;
  if (base.Could(kObj)) return kInitCell;
  Type element;
  if (!key.Is(kUninit))
    element = GetElementType(in.types(), base.Only(kVec | kDict), AsKey(in.types(), key)).value;
  return !base.Is(kArray) || mode == MOpMode::kUnset ? element.Or(kNull) : element;
}

// Whether the base certainly has the element, and a write can reach it without raising.
bool IsWritable(Interp& in, Outcome key) {
  const Type base = in.base().type;
  return base.Is(kVec | kDict) && key.is_safe && key.type.Is(kArrayKey) &&
         GetElementType(in.types(), base, key.type).always_present;
}

// Records a write to an element that cannot raise. Only a write to a local has no effect outside
// the frame.
void RecordSafeWrite(Interp& in) {
  if (in.base().root == Root::kLocal) in.MarkLocalEffectsOnly();
}

void StepIntoElement(Interp& in, Type key, MOpMode mode) {
  MemberBase& base = in.base();
  const Type element = ElementForWrite(in, key, mode);
  base.steps.push_back({base.type, AsKey(in.types(), key), mode == MOpMode::kUnset});
  base.type = element;
  if (element.empty()) in.Stop();
}

// A write to the other kinds throws, or warns and changes nothing.
Type NonArraysAfterWrite(Type base) { return base.Without(kArray | kNull | kFalse); }

void SetElement(Interp& in, Outcome key) {
  TypeContext& types = in.types();
  const Type base = in.base().type;
  const Type value = in.Top();
  const bool appends = key.type.Is(kUninit);
  Type index = AsKey(types, key.type);
  if (HH_FAULT(in.faults(), SetMChecksValueAsKey) && !key.type.Is(kArrayKey)) {
    index = AsKey(types, value);
  }
  Type array = appends ? WithAppended(types, base, value) : WithElement(types, base, index, value);
  if (HH_FAULT(in.faults(), AppendToNullableKeepsShape) && appends && !base.Is(kArray)) {
    array = base.Only(kArray);
  }
  Type rest = NonArraysAfterWrite(base);
  if (rest.Could(kStr)) rest = rest.Or(kStr);
  if (HH_FAULT(in.faults(), StringOffsetWriteKeepsConstant)) rest = NonArraysAfterWrite(base);
  Type result = !array.empty() || base.Could(kObj) ? value : kBottom;
  if (rest.Could(~kObj)) result = result.Or(base.Could(kStr) ? kNull | kStr : kNull);

  const bool is_safe = appends ? base.Is(kVec) || (base.Is(kVec | kKeyset) && IsSafeKey(in, value))
                               : (base.Is(kDict) && IsSafeKey(in, key.type)) || IsWritable(in, key);
  if (is_safe && key.is_safe) RecordSafeWrite(in);
  Commit(in, Union(types, array, rest));
  in.Finish({result});
}

}  // namespace

void DoBaseC(Interp& in, const Instr& instr) {
  in.MarkEffectFree();
  StartAt(in, in.Top(instr.stack_slot()), Root::kCell, in.depth() - 1 - instr.stack_slot());
}

void DoBaseG(Interp& in, const Instr& /*instr*/) { StartAt(in, kInitCell, Root::kElsewhere); }

void DoBaseH(Interp& in, const Instr& /*instr*/) {
  if (!in.info().has_this()) return in.Stop();
  in.MarkEffectFree();
  StartAt(in, AsObject(in.late_bound()), Root::kThis);
}

void DoBaseL(Interp& in, const Instr& instr) {
  const LocalId local = instr.local();
  const auto mode = instr.subop<MOpMode>();
  const Type type = in.LocalType(local);
  const LocalId lowest = in.LowestEqual(local);
  // The error of a readonly check names the local.
  if (!Writes(mode) && instr.readonly_op() == ReadonlyOp::kAny && lowest != local &&
      in.Reduce(Rule::kReadEqualLocal, {Instr(instr).set_named_local(in.func().named(lowest))})) {
    return;
  }
  const bool is_quiet = mode == MOpMode::kNone || !type.Could(kUninit);
  if (is_quiet && instr.readonly_op() == ReadonlyOp::kAny) in.MarkEffectFree();
  // A write copies an array before it finds that it must throw.
  bool may_copy_base = Writes(mode) && type.Could(kStatic);
  if (HH_FAULT(in.faults(), HandlerMissesMemberSideEffect)) may_copy_base = false;
  if (may_copy_base) in.SetLocal(local, type.AnyStaticness());
  StartAt(in, mode == MOpMode::kWarn ? type.Without(kUninit) : type, Root::kLocal, local);
  in.base().may_be_readonly = instr.readonly_op() != ReadonlyOp::kAny;
}

void DoBaseSC(Interp& in, const Instr& instr) {
  const String* name = KnownName(in.Top(instr.stack_slot()));
  const Type cls = in.Top(instr.second_stack_slot());
  const Outcome read = ReadStaticProperty(in, cls, name, instr.readonly_op());
  if (read.is_safe && !Writes(instr.subop<MOpMode>())) in.MarkEffectFree();
  StartAt(in, read.type, Root::kStaticProperty);
  in.base().owner = cls.Only(kCls);
  in.base().name = name;
}

void DoDim(Interp& in, const Instr& instr) {
  const std::optional<Outcome> key = TakeKey(in, instr);
  if (!key.has_value()) return;
  const auto mode = instr.subop<MOpMode>();
  if (!Writes(mode)) {
    const Outcome read = Read(in, instr.key(), *key, mode);
    if (read.is_safe) in.MarkEffectFree();
    return StartAt(in, read.type, Root::kElsewhere);
  }
  if (!instr.key().is_property()) {
    const bool is_writable = IsWritable(in, *key);
    StepIntoElement(in, key->type, mode);
    if (is_writable && !(in.base().may_be_readonly && in.base().type.Could(kObj)))
      RecordSafeWrite(in);
    return;
  }
  CommitPath(in);
  const Type owner = in.base().type;
  const String* name = KnownName(key->type);
  StartAt(in, PropertyOfBase(in, name, ReadonlyOp::kAny).type, Root::kProperty);
  in.base().owner = owner;
  in.base().name = name;
}

void DoQueryM(Interp& in, const Instr& instr) {
  const std::optional<Outcome> key = TakeKey(in, instr);
  if (!key.has_value()) return;
  switch (instr.subop<QueryMOp>()) {
    case QueryMOp::kCGet:
      return in.Finish(Read(in, instr.key(), *key, MOpMode::kWarn));
    case QueryMOp::kCGetQuiet:
      return in.Finish(Read(in, instr.key(), *key, MOpMode::kNone));
    case QueryMOp::kInOut:
      return in.Finish(Read(in, instr.key(), *key, MOpMode::kInOut));
    case QueryMOp::kIsset:
      break;
  }
  if (!instr.key().is_property()) {
    const Outcome outcome = IssetElement(in, in.base().type, key->type);
    return in.Finish({outcome.type, outcome.is_safe && key->is_safe});
  }
  const Outcome read = Read(in, instr.key(), *key, MOpMode::kNone);
  in.Finish({MakeBool(read.type.Could(~kNull), read.type.Could(kNull)), read.is_safe});
}

void DoSetM(Interp& in, const Instr& instr) {
  const std::optional<Outcome> key = TakeKey(in, instr);
  if (!key.has_value()) return;
  if (!instr.key().is_property()) return SetElement(in, *key);
  const Type base = in.base().type;
  const Type value = in.Top();
  if (WriteProperty(in, base, KnownName(key->type), value, instr.readonly_op()) && key->is_safe) {
    in.MarkNoThrow();
  }
  CommitPath(in);
  in.Finish({AssignedValue(value).Or(base.Is(kObj) ? kBottom : kNull)});
}

void DoUpdateM(Interp& in, const Instr& instr) {
  const std::optional<Outcome> key = TakeKey(in, instr);
  if (!key.has_value()) return;
  const Type base = in.base().type;
  if (instr.key().is_property()) {
    const String* name = KnownName(key->type);
    const Outcome old = PropertyOfBase(in, name, ReadonlyOp::kAny);
    const Update update = InferUpdate(in, instr, old.type.AsRead());
    // An increment makes an unset property null before it throws.
    const bool resets = instr.op() == Op::kIncDecM && old.type.Could(kUninit);
    const Type stored = update.stored.Or(resets ? kNull : kBottom);
    if (WriteProperty(in, base, name, stored, ReadonlyOp::kAny) && old.is_safe && update.is_safe &&
        key->is_safe) {
      in.MarkNoThrow();
    }
    CommitPath(in);
    const Type result = update.stored.empty() ? kBottom : AssignedValue(update.result);
    return in.Finish({result.Or(base.Is(kObj) ? kBottom : kNull)});
  }
  const Type old = ElementForWrite(in, key->type, MOpMode::kDefine);
  if (HH_FAULT(in.faults(), DeadWriteLeaksIntoReprocess) && old.empty()) {
    seeded::WidenFrozenStaticProperty(in, key->type);
  }
  if (old.empty()) return in.Stop();
  Update update = InferUpdate(in, instr, old);
  if (HH_FAULT(in.faults(), ElementIncrementedTwice) && instr.op() == Op::kIncDecM) {
    update.stored = InferUpdate(in, instr, update.stored).stored;
  }
  const Type result = update.stored.empty() ? kBottom : update.result;
  if (update.is_safe && IsWritable(in, *key)) RecordSafeWrite(in);
  Commit(in, Rebuild(in, {base, AsKey(in.types(), key->type), false}, update.stored));
  in.Finish({result.Or(base.Is(kArray | kObj) ? kBottom : kNull)});
}

void DoUnsetM(Interp& in, const Instr& instr) {
  const std::optional<Outcome> key = TakeKey(in, instr);
  if (!key.has_value()) return;
  const Type base = in.base().type;
  if (instr.key().is_property()) {
    WriteProperty(in, base, KnownName(key->type), kUninit, ReadonlyOp::kAny);
    CommitPath(in);
  } else {
    const Type index = AsKey(in.types(), key->type);
    if (base.Is(kDict | kKeyset) && key->is_safe && IsSafeKey(in, key->type)) RecordSafeWrite(in);
    const Type array = index.empty() ? kBottom : WithoutElement(in.types(), base, index);
    Commit(in, Union(in.types(), array, base.Without(kArray)));
  }
  in.Discard(instr.count());
}

void DoSetRangeM(Interp& in, const Instr& instr) {
  Commit(in, in.base().type.Or(kStr));
  in.Discard(instr.count() + 3);
}

}  // namespace hhfuzz::opt
