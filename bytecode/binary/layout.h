#pragma once

// The binary format, written once for both directions. docs/formats.md describes it. Any change
// to it needs a new kVersion. A decoder reads every version. An encoder writes the first that can
// hold the program, so that a stored program keeps its bytes and its hash.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <vector>

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"

namespace hhfuzz::binary {

inline constexpr absl::string_view kMagic = "\x89HHF";
inline constexpr uint64_t kFirstVersion = 1;
inline constexpr uint64_t kVersion = 2;

inline constexpr uint64_t kAny32 = std::numeric_limits<uint32_t>::max();
inline constexpr uint64_t kAny64 = std::numeric_limits<uint64_t>::max();

// A string or an array is written where it is first used, and is numbered from then on.
inline constexpr uint64_t kNoEntry = 0;
inline constexpr uint64_t kNewEntry = 1;
inline constexpr uint64_t kFirstOldEntry = 2;

// The first number of a value.
enum class Tag : uint8_t {
  kUninit,
  kNull,
  kFalse,
  kTrue,
  kInt,
  kDouble,
  kString,
  kLazyClass,
  kEnumClassLabel,
  kVec,
  kMarkedVec,
  kDict,
  kMarkedDict,
  kKeyset,
};

// Maps signed numbers of small magnitude to small unsigned numbers.
inline uint64_t ZigZag(int64_t number) {
  return static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
}
inline int64_t UnZigZag(uint64_t code) { return static_cast<int64_t>(code >> 1 ^ -(code & 1)); }

// The parts whose offsets a decoder records.
enum class Part : uint8_t { kUnit, kClass, kFunc, kInstr };

// An encoding Coder writes the argument of each of these and returns it. A decoding one ignores
// the argument, and returns what it reads.
//   uint64_t Number(uint64_t, uint64_t max)     double Real(double)
//   StringId Text(StringId)                     ArrayId PooledArray(ArrayId, bool is_optional)
//   Value Literal(const Value&)
// Both also have kDecodes, failed() and Start(Part).
template <typename Coder>
class Layout {
  template <typename T>
  using Ref = std::conditional_t<Coder::kDecodes, T&, const T&>;

 public:
  Layout(Coder& coder, uint64_t version) : coder_(coder), has_version_2_(version >= 2) {}

  void Units(Ref<std::vector<Unit>> units) { Visit(units); }
  // Whether the units have something that the version cannot hold. If so, the output is unusable.
  bool needs_later_version() const { return needs_later_version_; }

 private:
  template <typename... Parts>
  void Fields(Parts&... fields) {
    (Visit(fields), ...);
  }
  template <typename... Parts>
  void Version2Fields(Parts&... fields) {
    if (has_version_2_) return Fields(fields...);
    needs_later_version_ |= (IsPresent(fields) || ...);
  }
  static bool IsPresent(bool flag) { return flag; }
  static bool IsPresent(const Value& value) { return !value.is_uninit(); }
  template <typename T>
  static bool IsPresent(const std::vector<T>& list) {
    return !list.empty();
  }
  template <typename T, typename U>
  static void Store(T& field, const U& value) {
    if constexpr (Coder::kDecodes) field = static_cast<T>(value);
  }
  // Clears `field` if `is_meaningless`. No listing can express such a field, so it is not decoded.
  template <typename T>
  static void ClearIf(bool is_meaningless, T& field) {
    if constexpr (Coder::kDecodes) {
      if (is_meaningless) field = {};
    }
  }
  template <typename T>
  T UpTo(T value, T last) {
    needs_later_version_ |= value > last;
    return static_cast<T>(coder_.Number(static_cast<uint64_t>(value), static_cast<uint64_t>(last)));
  }
  template <typename T>
  void Enum(T& field, std::remove_const_t<T> last) {
    Store(field, UpTo<decltype(last)>(field, last));
  }
  template <typename Set, typename Flag>
  void Flags(Set& flags, Flag last) {
    const auto all =
        static_cast<decltype(flags.bits())>((uint64_t{2} << static_cast<int>(last)) - 1);
    Store(flags, Set::FromBits(UpTo(flags.bits(), all)));
  }
  uint32_t Word(uint32_t word) { return static_cast<uint32_t>(coder_.Number(word, kAny32)); }
  // Codes an index that is all ones when absent.
  uint32_t OptionalWord(uint32_t word) { return Word(word + 1) - 1; }
  int64_t Signed(int64_t number) { return UnZigZag(coder_.Number(ZigZag(number), kAny64)); }

  // A decoder adds the elements one by one, so memory stays in proportion to the bytes read.
  template <typename List, typename VisitElement>
  void Each(List& list, VisitElement visit) {
    const uint64_t size = coder_.Number(list.size(), kAny32);
    for (uint64_t i = 0; i < size && !coder_.failed(); ++i) {
      if constexpr (Coder::kDecodes) {
        visit(list.emplace_back());
      } else {
        visit(list[i]);
      }
    }
  }
  template <typename List, typename = decltype(std::declval<List>().capacity())>
  void Visit(List& list) {
    Each(list, [this](auto& element) { this->Visit(element); });
  }
  template <typename Optional>
  void Maybe(Optional& field) {
    if (!UpTo(field.has_value(), true)) return;
    if constexpr (Coder::kDecodes) field.emplace();
    Visit(*field);
  }

  void Visit(Ref<bool> flag) { Store(flag, UpTo(flag, true)); }
  void Visit(Ref<uint32_t> word) { Store(word, Word(word)); }
  void Visit(Ref<int32_t> line) { Store(line, Signed(line)); }
  void Visit(Ref<StringId> text) { Store(text, coder_.Text(text)); }
  // Codes a string that a listing cannot omit.
  void Required(Ref<StringId> text) { Store(text, Operand(text)); }
  void Visit(Ref<std::vector<StringId>> names) {
    Each(names, [this](auto& name) { this->Required(name); });
  }
  void Visit(Ref<Value> value) { Store(value, coder_.Literal(value)); }
  void Visit(Ref<Attrs> attrs) {
    Flags(attrs, has_version_2_ ? Attr::kSplatParam : Attr::kEnumClass);
  }
  void Visit(Ref<LineRange> lines) { Fields(lines.first, lines.last); }
  void Visit(Ref<UserAttribute> attribute) {
    Required(attribute.name);
    Visit(attribute.arguments);
  }
  void Visit(Ref<UpperBound> bound) {
    Required(bound.type_parameter);
    Visit(bound.bounds);
  }
  void Visit(Ref<SwitchCase> entry) { Fields(entry.name, entry.target); }
  void Visit(Ref<Handler> handler) { Fields(handler.begin, handler.end, handler.target); }
  void Visit(Ref<Constant> constant) { Fields(constant.name, constant.attrs, constant.value); }

  void Visit(Ref<TypeHint> hint) {
    Fields(hint.user_name, hint.name);
    Flags(hint.flags, has_version_2_ ? HintFlag::kResolved : HintFlag::kUnenforced);
  }

  void Visit(Ref<Param> param) {
    // As in a listing, only a parameter with a default has its text.
    const auto kept = [&](StringId text) {
      return param.default_entry != kNoInstr ? text : StringId::kNone;
    };
    StringId text = kept(param.default_text);
    Fields(param.hint, param.is_inout, param.is_readonly, param.is_variadic, text,
           param.user_attributes);
    Store(param.default_entry, OptionalWord(param.default_entry));
    Store(param.default_text, kept(text));
    Version2Fields(param.is_named);
  }

  void Visit(Ref<CoeffectRule> rule) {
    Enum(rule.kind, CoeffectRule::Kind::kCaller);
    Fields(rule.is_class, rule.index, rule.path);
    using Kind = CoeffectRule::Kind;
    const bool is_reified = rule.kind == Kind::kCcReified;
    ClearIf(!is_reified, rule.is_class);
    ClearIf(!is_reified && rule.kind != Kind::kFunParam && rule.kind != Kind::kCcParam, rule.index);
  }

  void Visit(Ref<CallArgs> call) {
    Flags(call.flags, CallFlag::kEnforceReadonlyThis);
    Fields(call.argument_count, call.result_count);
    Required(call.inout);
    Required(call.readonly);
    Required(call.context);
    Store(call.eager_target, OptionalWord(call.eager_target));
    if (has_version_2_) {
      Store(call.argument_names, coder_.PooledArray(call.argument_names, /*is_optional=*/true));
    } else {
      needs_later_version_ |= call.argument_names != kNoArray;
    }
  }

  void Visit(Ref<LoopArgs> loop) {
    Fields(loop.iterator, loop.value, loop.base_const);
    Store(loop.key, OptionalWord(loop.key));
  }

  void Visit(Ref<Func> func) {
    coder_.Start(Part::kFunc);
    Flags(func.flags, FuncFlag::kMemoizeWrapperLsb);
    Fields(func.name, func.attrs, func.lines, func.doc, func.return_hint, func.params,
           func.user_attributes, func.upper_bounds, func.shadowed_type_parameters,
           func.static_coeffects, func.coeffect_rules, func.local_names, func.local_count,
           func.iterator_count, func.handlers);
    Version2Fields(func.type_parameters);
    int32_t line = func.lines.first;
    Each(func.code, [&](auto& instr) { Store(instr, Instruction(func, instr, line)); });
  }

  void Visit(Ref<Property> property) {
    Fields(property.name, property.attrs, property.hint, property.initial, property.doc,
           property.user_attributes);
  }

  void Visit(Ref<ClassConstant> constant) {
    Enum(constant.kind, ClassConstant::Kind::kContext);
    Fields(constant.name, constant.is_abstract, constant.coeffects);
    Maybe(constant.value);
    const bool is_context = constant.kind == ClassConstant::Kind::kContext;
    ClearIf(is_context, constant.value);
    ClearIf(!is_context, constant.coeffects);
  }

  void Visit(Ref<Requirement> requirement) {
    Enum(requirement.kind, has_version_2_ ? Requirement::Kind::kThisAs : Requirement::Kind::kClass);
    Required(requirement.name);
  }

  void Visit(Ref<Class> cls) {
    coder_.Start(Part::kClass);
    Fields(cls.name, cls.attrs, cls.lines, cls.doc, cls.parent, cls.enum_type, cls.interfaces,
           cls.included_enums, cls.traits, cls.requirements, cls.user_attributes, cls.upper_bounds,
           cls.constants, cls.properties, cls.methods);
    Version2Fields(cls.type_parameters);
    ClearIf(true, cls.enum_type.user_name);
  }

  void Visit(Ref<TypeAlias> alias) {
    Fields(alias.name, alias.attrs, alias.lines, alias.hint, alias.structure,
           alias.user_attributes);
    Version2Fields(alias.is_case_type, alias.alternatives, alias.resolved_structure);
    ClearIf(true, alias.hint.user_name);
    for (auto& member : alias.alternatives) ClearIf(true, member.user_name);
  }

  void Visit(Ref<Module> entry) {
    Fields(entry.name, entry.attrs, entry.lines, entry.user_attributes);
  }

  void Visit(Ref<UnitFatal> fatal) {
    Enum(fatal.op, FatalOp::kRuntimeOmitFrame);
    Visit(fatal.line);
    Required(fatal.message);
  }

  void Visit(Ref<Unit> unit) {
    coder_.Start(Part::kUnit);
    Maybe(unit.fatal);
    Required(unit.path);
    Fields(unit.module, unit.user_attributes, unit.functions, unit.classes, unit.constants,
           unit.aliases, unit.modules);
  }

  // Stores the instruction's line as a delta from `line`, which is that of the previous
  // instruction.
  Instr Instruction(Ref<Func> func, Instr instr, int32_t& line) {
    coder_.Start(Part::kInstr);
    instr.set_op(UpTo(instr.op(), has_version_2_ ? static_cast<Op>(kOpCount - 1) : Op::kSetRangeM));
    const int64_t distance = Signed(int64_t{instr.line()} - line);
    line = static_cast<int32_t>(static_cast<uint32_t>(line) + static_cast<uint32_t>(distance));
    for (const Imm imm : instr.info().immediates()) Immediate(func, imm, instr);
    return instr.set_line(line);
  }

  Instr& Immediate(Ref<Func> func, Imm imm, Instr& instr) {
    switch (imm) {
      case Imm::kCount:
        return instr.set_count(Word(instr.count()));
      case Imm::kElementSize:
        return instr.set_element_size(Word(instr.element_size()));
      case Imm::kStackSlot:
        return instr.set_stack_slot(Word(instr.stack_slot()));
      case Imm::kSecondStackSlot:
        return instr.set_second_stack_slot(Word(instr.second_stack_slot()));
      case Imm::kInt:
        return instr.set_integer(Signed(instr.integer()));
      case Imm::kDouble:
        return instr.set_real(coder_.Real(instr.real()));
      case Imm::kString:
      case Imm::kFuncName:
      case Imm::kMethodName:
      case Imm::kConstantName:
      case Imm::kPropName:
        return instr.set_name(Operand(instr.name()));
      case Imm::kClassName:
      case Imm::kClassHint:
        return instr.set_class_name(Operand(instr.class_name()));
      case Imm::kArray:
      case Imm::kStrings:
        return instr.set_array(coder_.PooledArray(instr.array(), /*is_optional=*/false));
      case Imm::kLocal:
        return instr.set_local(Word(instr.local()));
      case Imm::kNamedLocal:
        return instr.set_named_local(Named(instr.named_local()));
      case Imm::kLocalRange:
        return instr.set_local_range(Range(instr.local_range()));
      case Imm::kLabel:
        return instr.set_label(Word(instr.label()));
      case Imm::kSecondLabel:
        return instr.set_second_label(Word(instr.second_label()));
      case Imm::kLabels:
        instr.set_switch_index(Entry(func.switches, instr.switch_index()));
        for (auto& entry : func.switches[instr.switch_index()]) ClearIf(true, entry.name);
        return instr;
      case Imm::kCases:
        return instr.set_switch_index(Entry(func.switches, instr.switch_index()));
      case Imm::kCall:
        return instr.set_call_index(Entry(func.calls, instr.call_index()));
      case Imm::kLoop:
        return instr.set_loop_index(Entry(func.loops, instr.loop_index()));
      case Imm::kIterArgs:
        return instr.set_iter_args({Word(instr.iter_args().iterator),
                                    UpTo(instr.iter_args().base_const, true),
                                    UpTo(instr.iter_args().with_keys, true)});
      case Imm::kIterator:
        return instr.set_iterator(Word(instr.iterator()));
      case Imm::kAssertedType:
        return instr.set_asserted_type(
            {Word(instr.asserted_type().bits), coder_.Text(instr.asserted_type().class_name)});
      case Imm::kKey:
        return instr.set_key(Key(instr.key()));
      default:
        return instr.set_subop_number(imm, Subop(imm, instr.subop_number(imm)));
    }
  }

  // In an operand, kNone is stored as kEmpty.
  StringId Operand(StringId text) { return std::max(coder_.Text(text), StringId::kEmpty); }
  NamedLocal Named(NamedLocal local) { return {Word(local.id), coder_.Text(local.name)}; }
  LocalRange Range(LocalRange range) {
    range = {UpTo(range.first, LocalRange::kMaxFirst), UpTo(range.count, LocalRange::kMaxCount)};
    ClearIf(range.count == 0, range.first);
    return range;
  }
  uint8_t Subop(Imm imm, uint8_t number) {
    if (!has_version_2_ && imm == Imm::kVerifyRetKind) {
      needs_later_version_ |= number != 0;
      return number;
    }
    if (!has_version_2_ && imm == Imm::kClassGetCMode) {
      return UpTo(number, static_cast<uint8_t>(ClassGetCMode::kExplicitConversion));
    }
    return UpTo(number, static_cast<uint8_t>(SubopNames(imm).size() - 1));
  }

  // A long immediate is stored with its instruction.
  template <typename Table>
  uint32_t Entry(Table& table, uint32_t index) {
    if constexpr (Coder::kDecodes) {
      index = static_cast<uint32_t>(table.size());
      table.emplace_back();
    }
    Visit(table[index]);
    return index;
  }

  MemberKey Key(MemberKey key) {
    key.kind = UpTo(key.kind, KeyKind::kW);
    if (key.kind == KeyKind::kW) return {.kind = key.kind};
    const ReadonlyOp readonly{Subop(Imm::kReadonlyOp, static_cast<uint8_t>(key.readonly))};
    if (key.has_slot()) {
      key = MemberKey::OfSlot(key.kind, Word(key.slot()));
    } else if (key.has_local()) {
      key = MemberKey::OfLocal(key.kind, Named(key.local()));
    } else if (key.has_name()) {
      key = MemberKey::OfName(key.kind, Operand(key.name()));
    } else {
      key = MemberKey::OfInt(Signed(key.integer()));
    }
    key.readonly = readonly;
    return key;
  }

  Coder& coder_;
  bool has_version_2_;
  bool needs_later_version_ = false;
};

}  // namespace hhfuzz::binary
