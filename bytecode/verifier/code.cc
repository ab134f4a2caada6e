// The flow-insensitive rules for a function's code.

#include <algorithm>
#include <array>
#include <limits>

#include "bytecode/ir/array_specialization.h"
#include "bytecode/ir/program_limits.h"
#include "bytecode/verifier/context.h"

namespace hhfuzz {

bool HoldsUnresolvedType(const Array& array) {
  constexpr int64_t kUnresolved = 101;
  const Value* kind = array.kind == Kind::kDict ? array.Find("kind") : nullptr;
  if (kind != nullptr && kind->is_int() && kind->as_int() == kUnresolved) return true;
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    const Value& element = array.value_at(at);
    if (element.is_array() && HoldsUnresolvedType(element.as_array())) return true;
  }
  return false;
}

}  // namespace hhfuzz

namespace hhfuzz::verifier {
namespace {

// Which checks an instruction needs.
enum CheckLevel : uint8_t { kCheckNothing, kCheckLocal, kCheckAll };

// The commonest opcodes have no rule of their own, and no operand that can be wrong but a local.
constexpr std::array<uint8_t, kOpCount> kCheckLevels = [] {
  using enum Op;
  std::array<uint8_t, kOpCount> needs{};
  needs.fill(kCheckAll);
  for (const Op op : {kNop,      kPopC,        kPopU,           kDup,
                      kNull,     kNullUninit,  kTrue,           kFalse,
                      kInt,      kDouble,      kString,         kLazyClass,
                      kNewObjD,  kLockObj,     kPrint,          kThrow,
                      kThis,     kCheckThis,   kVerifyRetTypeC, kStaticAnalysisError,
                      kAddElemC, kAddNewElemC, kIterBase}) {
    needs[static_cast<size_t>(op)] = kCheckNothing;
  }
  std::fill(&needs[static_cast<size_t>(kAdd)], &needs[static_cast<size_t>(kCastKeyset)] + 1,
            kCheckNothing);
  for (const Op op :
       {kCGetL, kCGetL2, kCGetQuietL, kCUGetL, kPushL, kIssetL, kSetL, kPopL, kUnsetL}) {
    needs[static_cast<size_t>(op)] = kCheckLocal;
  }
  return needs;
}();

class CodeChecker {
 public:
  explicit CodeChecker(Context& context)
      : context_(context), pool_(context.pool), func_(*context.func) {}

  bool Run() {
    if (func_.code.empty()) return context_.Fail("falls-off-end", "the function has no code");
    const auto size = static_cast<InstrIndex>(func_.code.size());
    context_.sites.assign(size, Site{});
    sites_ = context_.sites.data();
    context_.target_count = 0;
    context_.silence_locals.clear();
    if (!CheckEntries() || !CheckHandlers()) return false;
    for (InstrIndex next = LinkInstrsToCheck(); next != size; next = sites_[next].next_to_check) {
      index_ = next;
      const Instr& instr = func_.code[index_];
      for (const Imm imm : instr.info().immediates()) {
        if (!CheckOperand(imm, instr)) return false;
      }
      if (!CheckOpcode(instr)) return false;
    }
    if (!func_.code.back().info().is(OpInfo::kTerminal)) {
      return context_.FailAt(size - 1, "falls-off-end", "falls off the end of the function");
    }
    return CheckSequences();
  }

 private:
  template <typename... Parts>
  bool Fail(const char* rule, Parts... parts) {
    return context_.FailAt(index_, rule, parts...);
  }

  // Links the instructions that need individual checks into a list, and returns the first. This
  // loop has no branch that depends on the code, which makes it several times faster than those
  // checks.
  InstrIndex LinkInstrsToCheck() {
    auto next = static_cast<InstrIndex>(func_.code.size());
    for (InstrIndex index = next; index-- > 0;) {
      const Instr& instr = func_.code[index];
      const unsigned is_out_of_range = instr.local() >= func_.local_count ? 1 : 0;
      sites_[index].next_to_check = next;
      next = kCheckLevels[static_cast<size_t>(instr.op())] + is_out_of_range >= kCheckAll ? index
                                                                                          : next;
    }
    return next;
  }

  bool MarkTarget(InstrIndex target) {
    if (target >= func_.code.size()) return false;
    uint32_t& number = sites_[target].target_number;
    if (number == Site::kNotATarget) number = ++context_.target_count;
    return true;
  }
  bool CheckTarget(InstrIndex target) {
    return MarkTarget(target) || Fail("jump-target", "jumps past the last instruction");
  }

  bool CheckEntries() {
    MarkTarget(0);
    for (const Param& param : func_.params) {
      if (param.default_entry != kNoInstr && !MarkTarget(param.default_entry)) {
        return context_.Fail("jump-target", "a default entry is past the last instruction");
      }
    }
    return true;
  }

  bool CheckHandlers() {
    absl::InlinedVector<const Handler*, 8> open;
    InstrIndex next = 0;
    const auto cover_up_to = [&](InstrIndex end) {
      while (!open.empty()) {
        const Handler& inner = *open.back();
        for (; next < std::min(end, inner.end); ++next) sites_[next].handler = inner.target;
        if (inner.end > end) return;
        open.pop_back();
      }
      next = end;
    };
    for (const Handler& handler : func_.handlers) {
      if (handler.begin >= handler.end || handler.end > func_.code.size() ||
          !MarkTarget(handler.target)) {
        return context_.Fail("handler-range", "a handler is empty, or past the last instruction");
      }
      const bool in_order = handler.begin >= next;
      cover_up_to(handler.begin);
      if (!in_order || (!open.empty() && handler.end > open.back()->end)) {
        return context_.Fail("handler-nesting", "two handlers overlap, or are out of order");
      }
      if (open.size() == kMaxHandlerDepth) {
        return context_.Fail("limit", "handlers nest deeper than ", kMaxHandlerDepth);
      }
      open.push_back(&handler);
    }
    cover_up_to(static_cast<InstrIndex>(func_.code.size()));
    return true;
  }

  // These rules need every jump target to be known.
  bool CheckSequences() {
    InstrIndex member_end = 0;
    for (const InstrIndex index : in_sequences_) {
      index_ = index;
      const OpInfo& info = func_.code[index].info();
      if (info.is(OpInfo::kMemberBase)) {
        member_end = CheckMemberSequence(context_, index);
        if (member_end++ == kNoInstr) return false;
      } else if (!info.has(Imm::kAssertedType)) {
        if (index >= member_end) return Fail("member-sequence", "has no base before it");
      } else if (sites_[index + 1].target_number != Site::kNotATarget ||
                 sites_[index + 1].handler != sites_[index].handler) {
        return Fail("assertion-ends-block", "cannot be the last instruction of a block");
      }
    }
    return true;
  }

  bool CheckLocal(LocalId local) {
    return local < func_.local_count ||
           Fail("local", "uses local ", local, ", and the function has ", func_.local_count);
  }
  bool CheckIterator(uint32_t iterator) {
    return iterator < func_.iterator_count || Fail("iterator-number", "uses iterator ", iterator,
                                                   ", and .numiters is ", func_.iterator_count);
  }
  bool CheckSubop(Imm imm, uint8_t number) {
    return number < SubopNames(imm).size() || Fail("operand", "has an unknown sub-operation");
  }
  template <typename T>
  bool CheckEntry(const std::vector<T>& table, uint32_t index) {
    return index < table.size() || Fail("operand", "has no entry for its long immediate");
  }

  bool CheckOperand(Imm imm, const Instr& instr) {
    switch (imm) {
      case Imm::kLocal:
      case Imm::kNamedLocal:
        return CheckLocal(instr.local());
      case Imm::kLocalRange: {
        const LocalRange range = instr.local_range();
        return range.count == 0 || CheckLocal(range.first + range.count - 1);
      }
      case Imm::kCount:
        return instr.count() <= kMaxStackDepth || instr.op() == Op::kNewDictArray ||
               Fail("stack-underflow", "takes more cells than any stack has");
      case Imm::kLabel:
        return CheckTarget(instr.label());
      case Imm::kSecondLabel:
        return CheckTarget(instr.second_label());
      case Imm::kLabels:
      case Imm::kCases:
        return CheckEntry(func_.switches, instr.switch_index()) && CheckSwitch(instr);
      case Imm::kCall:
        return CheckEntry(func_.calls, instr.call_index()) && CheckCall(instr);
      case Imm::kLoop:
        return CheckEntry(func_.loops, instr.loop_index()) && CheckLoop(instr);
      case Imm::kIterator:
      case Imm::kIterArgs:
        return CheckIterator(func_.iterator_of(instr));
      case Imm::kAssertedType:
        return CheckAssertedType(instr.asserted_type());
      case Imm::kKey: {
        const MemberKey key = instr.key();
        if (key.kind > KeyKind::kW) return Fail("operand", "has an unknown kind of key");
        return (!key.has_local() || CheckLocal(key.local().id)) &&
               CheckSubop(Imm::kReadonlyOp, static_cast<uint8_t>(key.readonly));
      }
      default:
        return !IsSubop(imm) || CheckSubop(imm, instr.subop_number(imm));
    }
  }

  bool CheckSwitch(const Instr& instr) {
    const std::vector<SwitchCase>& cases = func_.switch_of(instr);
    if (cases.empty()) return Fail("switch", "has no labels");
    for (const SwitchCase& entry : cases) {
      if (!CheckTarget(entry.target)) return false;
      if (instr.op() == Op::kSSwitch &&
          (entry.name == StringId::kNone) != (&entry == &cases.back())) {
        return Fail("switch", "needs one default, as its last case");
      }
    }
    if (instr.op() == Op::kSSwitch || instr.subop<SwitchKind>() != SwitchKind::kBounded)
      return true;
    if (cases.size() <= 2) return Fail("switch", "is bounded, and so needs three labels or more");
    const auto span = static_cast<int64_t>(cases.size() - 2);
    return instr.integer() <= std::numeric_limits<int64_t>::max() - span ||
           Fail("switch", "has bounds that overflow");
  }

  bool CheckBits(StringId bits, uint32_t arguments, const char* kind, uint32_t& ones) {
    if (bits <= StringId::kEmpty) return true;
    const absl::string_view text = pool_.text(bits);
    bool valid = text.size() == arguments;
    for (const char bit : text) {
      valid = valid && (bit == '0' || bit == '1');
      if (bit == '1') ++ones;
    }
    return valid || Fail("call", "needs one ", kind, " bit for each argument, or none");
  }

  bool CheckCall(const Instr& instr) {
    const CallArgs& call = func_.call_of(instr);
    if (call.argument_count > kMaxStackDepth) {
      return Fail("stack-underflow", "takes more arguments than any stack has");
    }
    uint32_t inouts = 0;
    uint32_t readonlies = 0;
    if (!CheckBits(call.inout, call.argument_count, "inout", inouts) ||
        !CheckBits(call.readonly, call.argument_count, "readonly", readonlies)) {
      return false;
    }
    if (call.inout > StringId::kEmpty ? call.result_count != inouts + 1
                                      : call.result_count - 1 > call.argument_count) {
      return Fail("call", "needs one result, and one more for each inout argument");
    }
    const bool is_constructor = instr.op() == Op::kFCallCtor;
    if (call.flags.has(CallFlag::kLockWhileUnwinding) && !is_constructor) {
      return Fail("call", "has LockWhileUnwinding, which is only for FCallCtor");
    }
    if (call.result_count != 1 && (is_constructor || call.eager_target != kNoInstr)) {
      return Fail("call", "has inout arguments, which a constructor or an eager call cannot");
    }
    if (call.flags.has(CallFlag::kGenerics) && instr.info().inputs.back() == '@' && index_ > 0) {
      const Instr& generics = func_.code[index_ - 1];
      if (generics.op() == Op::kVec && HoldsUnresolvedType(pool_.array(generics.array()))) {
        return Fail("call", "is passed unresolved generics; use CombineAndResolveTypeStruct");
      }
    }
    return (call.argument_names == kNoArray || CheckArgumentNames(call)) &&
           (call.eager_target == kNoInstr || CheckTarget(call.eager_target));
  }

  bool CheckArgumentNames(const CallArgs& call) {
    const Array& list = pool_.array(call.argument_names);
    if (list.kind != Kind::kVec || list.size() > call.argument_count ||
        !std::ranges::all_of(list.elements(), &Value::is_string)) {
      return Fail("argument-names", "needs a vec of strings, with at most one for each argument");
    }
    const auto is_unordered = [](const Value& left, const Value& right) {
      return left.as_string().view() >= right.as_string().view();
    };
    const absl::Span<const Value> names = list.elements();
    return std::ranges::adjacent_find(names, is_unordered) == names.end() ||
           Fail("argument-names", "needs its argument names in strictly ascending order");
  }

  bool CheckLoop(const Instr& instr) {
    const LoopArgs& loop = func_.loop_of(instr);
    if (!CheckIterator(loop.iterator) || !CheckLocal(loop.value) ||
        (loop.key != kNoLocal && !CheckLocal(loop.key))) {
      return false;
    }
    return (instr.local() != loop.value && instr.local() != loop.key) ||
           Fail("iterator-base", "stores an element or a key into its own base");
  }

  bool CheckAssertedType(AssertedType type) {
    return IsValidAssertedType(type.bits, pool_.text(type.class_name)) ||
           Fail("operand", "has a type that cannot be asserted");
  }

  bool CheckCount(uint32_t count, uint32_t min, uint32_t max) {
    return (count >= min && count <= max) ||
           Fail("operand", "takes from ", min, " to ", max, " values, not ", count);
  }
  bool CheckArray(const Instr& instr, Kind kind) {
    return pool_.array(instr.array()).kind == kind ||
           Fail("array-kind", "is given another kind of array");
  }
  bool RequireContext(bool holds, const char* required_context) {
    return holds || Fail("context", "can appear only in ", required_context);
  }
  bool Has(FuncFlag flag) const { return func_.flags.has(flag); }
  bool IsAsyncFunction() const { return Has(FuncFlag::kAsync) && !Has(FuncFlag::kGenerator); }

  bool CheckOpcode(const Instr& instr) {
    using enum Op;
    switch (instr.op()) {
      case kVec:
        return CheckArray(instr, Kind::kVec);
      case kDict:
        return CheckArray(instr, Kind::kDict);
      case kKeyset:
        return CheckArray(instr, Kind::kKeyset);
      case kNewStructDict:
        return CheckArray(instr, Kind::kVec) && CheckKeys(pool_.array(instr.array()));
      case kNewVec:
      case kNewKeysetArray:
        return CheckCount(instr.count(), 1, kMaxElementsOnStack);
      case kConcatN:
        return CheckCount(instr.count(), 2, kMaxConcatOperands);
      case kCombineAndResolveTypeStruct:
        return CheckCount(instr.count(), 1, kMaxStackDepth);
      case kNewCol:
      case kColFromArray:
        return instr.subop<CollectionType>() != CollectionType::kPair ||
               Fail("operand", "cannot make a Pair");
      case kEnter:
        return instr.label() == 0 || Fail("enter", "must go to the function's first instruction");
      case kRetC:
        return CheckReturn(instr, 1);
      case kRetM:
        return CheckCount(instr.count(), 2, kMaxStackDepth) && CheckReturn(instr, instr.count());
      case kRetCSuspended:
        return RequireContext(IsAsyncFunction(), "an async function");
      case kAwaitLowPri:
        return RequireContext(IsAsyncFunction(), "an async function that is not a generator");
      case kNativeImpl:
        return RequireContext(index_ == 0, "the first instruction of a native function");
      case kVerifyParamType:
      case kVerifyParamTypeTS:
      case kVerifyOutType:
        return instr.local() < func_.params.size() || Fail("local", "needs a parameter");
      case kSilence:
        return CheckSilence(instr.local());
      case kCGetS:
      case kSetS:
        return CheckStaticReadonly(instr);
      case kCheckProp:
      case kInitProp:
        return CheckPropertyInitializer(instr);
      case kCreateCl:
        return CheckCreateClosure(instr);
      case kCreateCont:
      case kYield:
      case kYieldK:
        return RequireContext(Has(FuncFlag::kGenerator), "a generator");
      case kContEnter:
      case kContRaise:
      case kContValid:
      case kContKey:
      case kContCurrent:
      case kContGetReturn:
      case kContCheck:
        return RequireContext(IsGeneratorMethod(),
                              "an instance method of Generator or HH\\AsyncGenerator");
      case kAwaitAll:
        if (instr.local_range().count == 0) return Fail("operand", "needs at least one local");
        [[fallthrough]];
      case kAwait:
        return RequireContext(Has(FuncFlag::kAsync), "an async function");
      case kMemoGetEager:
      case kMemoSetEager:
        if (!RequireContext(IsAsyncFunction(), "an async function")) return false;
        [[fallthrough]];
      case kGetMemoKeyL:
      case kMemoGet:
      case kMemoSet:
        return RequireContext(Has(FuncFlag::kMemoizeWrapper), "a memoize wrapper");
      case kAssertRATL:
      case kAssertRATStk:
        in_sequences_.push_back(index_);
        return true;
      default:
        if ((instr.info().flags & kMemberFlags) != 0) in_sequences_.push_back(index_);
        return true;
    }
  }

  // Equal static strings are one object.
  bool CheckKeys(const Array& list) {
    // No listing can express a legacy mark here.
    if (list.has_legacy_mark()) return Fail("operand", "has a legacy mark on its list of keys");
    const absl::Span<const Value> keys = list.elements();
    if (!CheckCount(static_cast<uint32_t>(keys.size()), 1, kMaxElementsOnStack)) return false;
    for (const Value* key = keys.begin(); key != keys.end(); ++key) {
      const auto is_same = [key](const Value& other) { return other.cell() == key->cell(); };
      if (!key->is_string() || std::any_of(keys.begin(), key, is_same)) {
        return Fail("operand", "needs distinct strings");
      }
    }
    return true;
  }

  bool CheckReturn(const Instr& instr, uint32_t count) {
    if (instr.checks_return_value() &&
        (Has(FuncFlag::kGenerator) || Has(FuncFlag::kMemoizeWrapper))) {
      return Fail("return-kind", "must have the kind None in a generator or a memoize wrapper");
    }
    return count == context_.inout_count + 1 ||
           Fail("return-count", "returns ", count, " of the function's ", context_.inout_count + 1,
                " results: one, and one for each inout parameter");
  }

  bool CheckSilence(LocalId local) {
    if (local < func_.local_names.size()) return Fail("silence", "needs an unnamed local");
    auto& locals = context_.silence_locals;
    auto* position = std::ranges::lower_bound(locals, local);
    if (position == locals.end() || *position != local) locals.insert(position, local);
    return locals.size() <= kMaxSilenceLocals ||
           Fail("limit", "uses more than ", kMaxSilenceLocals, " different locals");
  }

  bool CheckStaticReadonly(const Instr& instr) {
    const ReadonlyOp other = instr.op() == Op::kSetS ? ReadonlyOp::kReadonly : ReadonlyOp::kMutable;
    return instr.readonly_op() == ReadonlyOp::kAny || instr.readonly_op() == other ||
           Fail("readonly", "cannot take this readonly operand");
  }

  bool CheckPropertyInitializer(const Instr& instr) {
    const absl::string_view method = context_.cls != nullptr ? pool_.text(func_.name) : "";
    const bool for_statics = method == "86sinit" || method == "86linit";
    if (!RequireContext(for_statics || method == "86pinit",
                        "the methods 86pinit, 86sinit and 86linit")) {
      return false;
    }
    const Property* const* property = context_.properties.Find(pool_.string(instr.name()));
    if (property == nullptr) {
      return Fail("property", "names ", pool_.text(instr.name()), ", which the class lacks");
    }
    const bool says_static =
        instr.op() == Op::kInitProp && instr.subop<InitPropOp>() == InitPropOp::kStatic;
    return ((*property)->attrs.has(Attr::kStatic) == for_statics && says_static == for_statics) ||
           Fail("property", "mixes up static and instance properties");
  }

  bool CheckCreateClosure(const Instr& instr) {
    const absl::string_view name = pool_.text(instr.class_name());
    const NamedType* type = context_.types.Find(pool_.string(instr.class_name()));
    if (type == nullptr || type->cls == nullptr || type->unit != context_.unit ||
        !IsClosure(pool_, *type->cls) || type->cls->methods.empty()) {
      return Fail("closure", "names ", name, ", which is not a closure of this unit");
    }
    if (instr.count() != type->cls->properties.size()) {
      return Fail("closure", "passes ", instr.count(), " captures, and ", name, " has ",
                  type->cls->properties.size());
    }
    if ((context_.cls == nullptr || func_.attrs.has(Attr::kStatic)) &&
        !type->cls->methods[0].attrs.has(Attr::kStatic)) {
      return Fail("closure", "has no $this to give, so the __invoke of ", name, " must be static");
    }
    const StringId creator = context_.closure_scopes.RecordCreator(type->number, func_.name);
    if (creator != func_.name && context_.semantics.closures_have_one_creator) {
      return Fail("closure-scope", "creates ", name, ", which is also created in ",
                  pool_.text(creator));
    }
    return context_.closure_scopes.Join(type->number, context_.class_number) ||
           Fail("closure-scope", "creates ", name, ", which is also created in another class");
  }

  bool IsGeneratorMethod() const {
    if (context_.cls == nullptr || func_.attrs.has(Attr::kStatic)) return false;
    const absl::string_view name = pool_.text(context_.cls->name);
    return name == "Generator" || name == "HH\\AsyncGenerator";
  }

  static constexpr uint8_t kMemberFlags =
      OpInfo::kMemberBase | OpInfo::kMemberStep | OpInfo::kMemberFinal;

  Context& context_;
  const Pool& pool_;
  const Func& func_;
  Site* sites_ = nullptr;
  InstrIndex index_ = 0;
  absl::InlinedVector<InstrIndex, 128> in_sequences_;  // Member instructions and assertions.
};

}  // namespace

bool CheckCode(Context& context) { return CodeChecker(context).Run(); }

}  // namespace hhfuzz::verifier
