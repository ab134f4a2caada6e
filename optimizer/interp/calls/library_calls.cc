// Calls of the library, of which the optimizer sees only declarations and pure functions.

#include <utility>

#include "absl/container/inlined_vector.h"
#include "optimizer/interp/calls/calls.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

// Fills in the defaults and packs the surplus, as a call would.
Value RunNative(Host& host, const FuncInfo& callee, absl::Span<Value> passed) {
  const NativeFunc& native = *callee.native;
  absl::InlinedVector<Value, 8> arguments;
  for (size_t i = 0; i < callee.fixed_params; ++i) {
    arguments.push_back(i < passed.size() ? passed[i]
                                          : native.defaults[i - callee.required_params]);
  }
  if (callee.decl->is_variadic()) {
    passed.remove_prefix(std::min<size_t>(passed.size(), callee.fixed_params));
    arguments.push_back(Array::NewVec(host.heap(), passed));
  }
  return native.decl->run(host, {.args = absl::MakeSpan(arguments)});
}

std::optional<Outcome> InferCount(Type array) {
  if (!array.Is(kArray)) return std::nullopt;
  if (array.Is(kEmptyArray)) return Outcome{Type::Int(0), true};
  const std::optional<uint32_t> size = array.Is(kFilledArray) ? FilledSize(array) : std::nullopt;
  return Outcome{size.has_value() ? Type::Int(*size) : kInt, true};
}

// Shapes::idx, at and keyExists, whose hints have accepted only a dict and a key.
std::optional<Outcome> LookUpField(Interp& in, absl::string_view name,
                                   absl::Span<const Type> arguments) {
  if (name != "idx" && name != "at" && name != "keyExists") return std::nullopt;
  const ElementType field = GetElementType(in.types(), arguments[0], arguments[1]);
  const bool is_present = field.always_present && arguments[0].Is(kDict);
  if (name == "keyExists") return Outcome{MakeBool(!field.value.empty(), !is_present), true};
  if (name == "at" || is_present) return Outcome{field.value, is_present};
  return Outcome{Union(in.types(), field.value, arguments.size() > 2 ? arguments[2] : kNull), true};
}

// What is known of a few functions even when their arguments are not constants.
std::optional<Outcome> InferKnownFunction(Interp& in, const FuncInfo& callee,
                                          absl::Span<const Type> arguments) {
  const absl::string_view name = in.pool().text(callee.decl->name);
  if (callee.cls != nullptr) return LookUpField(in, name, arguments);
  if (arguments.size() != 1) return std::nullopt;
  const Type argument = arguments[0];
  if (name == "count") return InferCount(argument);
  if (name == "strlen" || name == "ord") return Outcome{kInt, true};
  if (name == "abs" && argument.Is(kDbl)) return Outcome{kDbl, true};
  if ((name == "ceil" || name == "floor") && argument.Is(kNum)) return Outcome{kDbl, true};
  if (name == "get_class" && argument.Is(kObj)) {
    const ClassInfo* cls = NameableClass(argument);
    return Outcome{cls != nullptr ? Type::Named(kStr, *cls->name) : kStr, true};
  }
  return std::nullopt;
}

// The library may call any function that one of its arguments names.
void RecordCallbacks(Interp& in, absl::Span<const Type> arguments) {
  for (const Type argument : arguments) {
    const String* name = KnownName(argument);
    const FuncInfo* callback = name != nullptr ? in.index().FindFunction(*name) : nullptr;
    if (callback != nullptr) RecordPossibleCall(in, *callback);
  }
}

}  // namespace

Outcome CallLibrary(Interp& in, const FuncInfo& callee, absl::Span<const Type> arguments,
                    bool is_entered_safely) {
  if (callee.native == nullptr || callee.native->decl->effects != Effects::kPure)
    RecordCallbacks(in, arguments);
  if (callee.native == nullptr) return {kInitCell};
  const NativeDecl& decl = *callee.native->decl;
  // Any other method would need its object or its class.
  if (is_entered_safely && (callee.cls == nullptr || callee.cls->name->view() == "HH\\Shapes")) {
    if (decl.effects == Effects::kPure && decl.run != nullptr) {
      const std::optional<Type> folded = in.constant_folder().Fold(
          arguments,
          [&](Host& host, absl::Span<Value> values) { return RunNative(host, callee, values); });
      if (folded.has_value()) return {*folded, !folded->empty()};
    }
    if (const std::optional<Outcome> special = InferKnownFunction(in, callee, arguments))
      return *special;
  }
  return {callee.result->GetCheckedType(in.types(), kInitCell)};
}

}  // namespace hhfuzz::opt
