// Calls of library functions, derived from their declarations. A new library function needs no
// change to this file.

#include "bytecode/library/library.h"
#include "bytecode/library/per_version.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "bytecode/library/per_version.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/callables.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hints.h"

namespace hhfuzz::gen {
namespace {

struct NativeSignature {
  struct Parameter {
    ValueKindMask kinds;
    bool is_hinted;
  };
  StringId name;
  std::vector<Parameter> params;  // A variadic parameter counts as one optional parameter.
  uint32_t required_count = 0;
  bool first_is_inout = false;
  ValueKindMask result = kAny;
  bool may_throw = false;
  bool is_hack = false;  // If true, a type-hint violation is a fatal error instead of an exception.
};

struct NativeTable {
  std::vector<NativeSignature> functions;
  std::array<std::vector<NativeSignature>, static_cast<size_t>(CollectionType::kImmSet) + 1>
      methods;
};

// Returns the kinds to pass for a parameter that has no type hint, based on its `name`.
ValueKindMask GuessKindsFromName(absl::string_view name) {
  for (const char* substring :
       {"arr", "input", "container", "keys", "trans", "iterable", "haystack"}) {
    if (absl::StrContains(name, substring)) return kArray;
  }
  for (const char* exact_name : {"number", "num", "val", "base", "exp", "low", "high", "step"}) {
    if (name == exact_name) return kNum;
  }
  for (const char* exact_name : {"n", "start", "len", "length", "key", "idx", "ascii", "flag"}) {
    if (name == exact_name) return kInt;
  }
  return kPlainData;
}

bool IsCallback(const Func& func, uint32_t param) {
  return std::ranges::any_of(func.coeffect_rules, [&](const auto& rule) {
    return rule.kind == CoeffectRule::Kind::kFunParam && rule.index == param;
  });
}

// Returns nullopt if the generator cannot produce arguments for `row`.
std::optional<NativeSignature> DescribeNative(const Pool& pool, const NativeFunc& row) {
  const Func& func = *row.func;
  NativeSignature native = {.name = func.name, .is_hack = row.is_hack};
  for (uint32_t i = 0; i < func.params.size(); ++i) {
    const Param& param = func.params[i];
    const ValueKindMask hinted = GetAcceptedKinds(pool, param.hint);
    if (hinted == 0 || (param.is_inout && i > 0) || i >= NameTable::kMaxBits) return std::nullopt;
    const ValueKindMask guessed =
        IsCallback(func, i) ? kCallable : GuessKindsFromName(pool.text(func.local_names[i]));
    const bool is_guess = hinted == kAny;
    native.params.push_back({is_guess ? guessed : hinted, !is_guess});
    native.may_throw |= is_guess;
    native.first_is_inout |= param.is_inout;
  }
  native.required_count = static_cast<uint32_t>(func.params.size() - row.defaults.size()) -
                          (func.is_variadic() ? 1 : 0);
  if (const ValueKindMask result = GetAcceptedKinds(pool, func.return_hint); result != 0)
    native.result = result;
  native.may_throw |= !Type(native.result).is(kBool | kDouble);
  return native;
}

NativeTable BuildNativeTable(const Semantics& semantics) {
  const Library& library = Library::Get(semantics);
  const Pool& pool = Library::pool();
  NativeTable table;
  for (const NativeFunc& row : library.natives()) {
    std::optional<NativeSignature> native = DescribeNative(pool, row);
    if (!native) continue;
    if (row.cls == nullptr) {
      // Exclude functions with side effects, such as set_error_handler(), which would change the
      // behavior of later code.
      if (row.decl->effects == Effects::kPure || !row.func->coeffect_rules.empty()) {
        table.functions.push_back(*std::move(native));
      }
    } else if (row.func->attrs.has(Attr::kPublic) && !row.func->attrs.has(Attr::kStatic) &&
               !absl::StartsWith(pool.text(native->name), "__") && !native->first_is_inout) {
      for (size_t type = 0; type < table.methods.size(); ++type) {
        if (pool.text(row.cls->name) == GetCollectionName(static_cast<CollectionType>(type))) {
          table.methods[type].push_back(*native);
        }
      }
    }
  }
  return table;
}

const NativeTable& GetNativeTable(const Builder& b) {
  return GetOrCreateForVersion<NativeTable>(*b.state.semantics, [](const Semantics& semantics) {
    return new NativeTable(BuildNativeTable(semantics));
  });
}

// Pushes a variadic callable, which accepts the arguments of any library caller.
void PushCallback(Builder& b) {
  FunctionInfo signature = {.is_variadic = true,
                            .result = b.random.DrawChance(70) ? kInt : kScalar};
  if (b.random.DrawChance(70)) {
    signature.params[0].type = kAny;
    signature.param_count = signature.required_count = 1;
  }
  const ScopedOverride trip_count_override(b.trip_count, b.trip_count * 2);
  PushCallable(b, {kCallable, b.state.func_infos.Add(signature)}, true);
}

void PushArgument(Builder& b, const NativeSignature& native,
                  const NativeSignature::Parameter& param) {
  if (param.kinds == kCallable) return PushCallback(b);
  const bool is_ill_typed =
      param.is_hinted && native.is_hack ? b.ShouldViolateHint() : b.ShouldInjectError(2);
  const ValueKindMask value_kind = b.state.ChooseValueKind(is_ill_typed ? kPlainData : param.kinds);
  // Unless the result is a number or a bool, a numeric argument may determine its size.
  const bool must_be_small = (value_kind & (param.is_hinted ? kNum : kNum | kString)) != 0 &&
                             !Type(native.result).is(kBool | kNum);
  if (!must_be_small) {
    PushExpression(b, value_kind);
    return;
  }
  const Type small(value_kind, 0, static_cast<LiteralIndex>(b.random.DrawBetween(1, 8)));
  MaybeMakeOpaque(b, 25, [&] { PushScalarLiteral(b, small); }, [&] { b.EmitInt(0); });
}

// Pushes the arguments from index `first` on, and returns the call's total argument count.
uint32_t PushArguments(Builder& b, const NativeSignature& native, uint32_t first) {
  const auto max_count = static_cast<uint32_t>(native.params.size());
  uint32_t count = b.random.DrawChance(60) ? native.required_count
                                           : b.random.DrawBetween(native.required_count, max_count);
  if (b.ShouldInjectError(2))
    count = count > 0 && b.random.DrawChance(30) ? count - 1
                                                 : std::min(max_count + 1, NameTable::kMaxBits);
  // Literal arguments allow the optimizer to constant-fold the call.
  const bool are_literals = b.random.DrawChance(35);
  const ScopedOverride depth_limit(b.remaining_expression_depth,
                                   are_literals ? 0 : b.remaining_expression_depth);
  for (uint32_t i = first; i < count; ++i) {
    PushArgument(b, native,
                 i < max_count ? native.params[i] : NativeSignature::Parameter{kScalar, false});
  }
  b.may_throw |= native.may_throw;
  return std::max(count, first);
}

Type CallNative(Builder& b, Type expected_type) {
  if (expected_type.detail != 0 || b.error_policy == ErrorPolicy::kNoErrors) return {};
  const NativeSignature* native = nullptr;
  for (int draw = 0; draw < 6 && native == nullptr; ++draw) {
    const NativeSignature& drawn = b.random.PickFrom(GetNativeTable(b).functions);
    if (Type(drawn.result).is(expected_type.kinds) && !drawn.first_is_inout) native = &drawn;
  }
  if (native == nullptr) return {};
  b.EmitFrame();
  const uint32_t count = PushArguments(b, *native, 0);
  if (b.state.ShouldUse(Feature::kDynamicNames, 8) && b.ShouldAllowCallByName()) {
    PushName(b, native->name);
    b.EmitCall(Op::kFCallFunc, {.argument_count = count});
  } else {
    b.EmitCall(Op::kFCallFuncD, {.argument_count = count}).set_name(native->name);
  }
  return native->result;
}

bool CallNativeStatement(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  const NativeSignature& native = b.random.PickFrom(GetNativeTable(b).functions);
  const LocalId variable =
      native.first_is_inout ? b.FindWritable(native.params[0].kinds) : kNoLocal;
  if (variable == kNoLocal) {
    const Type result = CallNative(b, kAny);
    if (result) ConsumeValue(b, result);
    return static_cast<bool>(result);
  }
  b.Emit(Op::kNullUninit, Op::kNullUninit, Op::kNullUninit);
  b.EmitLocal(Op::kCGetL, variable);
  const uint32_t count = PushArguments(b, native, 1);
  const CallArgs call = {.argument_count = count,
                         .result_count = 2,
                         .inout = b.state.names.InternArgumentBits(count, 1)};
  b.EmitCall(Op::kFCallFuncD, call).set_name(native.name);
  ConsumeValue(b, native.result);
  b.EmitStore(variable, kArray);
  return true;
}

bool CallCollectionMethod(Builder& b) {
  const LocalId variable = b.FindVariable(kCollection);
  if (variable == kNoLocal || b.GetVariableType(variable).detail == 0 ||
      b.error_policy == ErrorPolicy::kNoErrors)
    return false;
  const CollectionType type = b.state.GetShape(b.GetVariableType(variable)).collection;
  const NativeSignature& native =
      b.random.PickFrom(GetNativeTable(b).methods[static_cast<size_t>(type)]);
  EmitVarDump(b, [&] {
    ReadVariable(b, variable);
    b.Emit(Op::kNullUninit);
    const uint32_t count = PushArguments(b, native, 0);
    b.EmitCall(Op::kFCallObjMethodD, {.argument_count = count}).set_name(native.name);
  });
  return true;
}

// Registers a shutdown function or an exception handler, which runs after main().
bool RegisterCallback(Builder& b) {
  if (!b.CanDefineFunction() || b.caller != nullptr) return false;
  const bool is_for_exception = b.error_policy == ErrorPolicy::kAllowFatal;
  b.EmitFrame();
  const FunctionInfo signature = {.is_variadic = true, .result = kNull};
  PushCallable(b, {kCallable, b.state.func_infos.Add(signature)}, true);
  b.EmitLibraryCall(is_for_exception ? "set_exception_handler" : "register_shutdown_function", 1);
  b.Emit(Op::kPopC);
  return true;
}

constexpr ExpressionGenerator kLibraryExpressions[] = {{CallNative, kAny, Feature::kLibrary, 7}};
constexpr StatementGenerator kLibraryStatements[] = {
    {CallNativeStatement, Feature::kLibrary, 12},
    {RegisterCallback, Feature::kLibrary, 1},
    {CallCollectionMethod, Feature::kLibrary, 8},
};

}  // namespace

constinit const CodeGeneratorTable kLibraryGenerators = {
    kLibraryExpressions, {}, kLibraryStatements};

}  // namespace hhfuzz::gen
