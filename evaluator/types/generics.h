#pragma once

// Reified generics: vecs of type structures that travel with a call or an object.

#include <string>

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

inline constexpr absl::string_view kGenericsProperty = "86reified_prop";

bool AreAllSoft(const std::vector<GenericInfo>& generics);

// Checks the generics of a call to a reified function. Uninit, for none, becomes an empty vec if
// the function allows that.
[[nodiscard]] bool CheckCallGenerics(Machine& m, const LinkedFunc& func, Value& generics);
[[nodiscard]] bool CheckClassGenerics(Machine& m, const LinkedClass& cls, const Array& generics);
// Checks the preconditions of RecordReifiedGeneric for the vec `generics`, and returns the static
// vec that the run first recorded for those types.
Value RecordGenerics(Machine& m, const Instr& instr, const Value& generics);
// The warning or error for making an instance of a reified class without any.
[[nodiscard]] bool CheckErasedConstruction(Machine& m, const LinkedClass& cls);
Failure MissingGenerics(Machine& m, const LinkedFunc& func);

// The reified generics of `object` as an instance of `cls`. Always a vec.
Value GetGenerics(Machine& m, const LinkedClass& cls, const Object& object);
// For ClassRef::describe_generics.
std::string DescribeGenerics(const Object& object);
std::string DescribeGenericsWithAliasArguments(const Object& object);

// The check of VerifyParamTypeTS, or with kNoLocal, of VerifyRetTypeTS.
[[nodiscard]] bool CheckReifiedHint(Machine& m, const Value& value, const Value& type,
                                    LocalId param);

}  // namespace hhfuzz::eval
