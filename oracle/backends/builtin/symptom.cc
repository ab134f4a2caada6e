#include "oracle/backends/builtin/symptom.h"

#include <utility>
#include "oracle/findings/violation.h"

namespace hhfuzz {
namespace {

constexpr std::pair<opt::TypeMismatch, Symptom> kLatticeSymptoms[] = {
    {opt::TypeMismatch::kZeroSign, {kZeroSignSymptom, "A zero has the other sign."}},
    {opt::TypeMismatch::kStaticness,
     {kStaticnessSymptom, "A static value and a counted one are confused."}},
    {opt::TypeMismatch::kLateBinding,
     {kLateBindingSymptom, "Its class is not the late-bound one."}},
};

absl::string_view GetValueKindName(const Value& value) {
  if (value.is_uninit()) return "unset";
  if (value.is_null()) return "null";
  if (value.is_bool()) return "bool";
  if (value.is_int()) return "int";
  if (value.is_double()) return "float";
  if (value.is_string()) return "string";
  if (value.is_array()) return "array";
  return value.is_object() ? "object" : "pointer";
}

}  // namespace

Symptom Symptom::Classify(const Value& value, opt::TypeMismatch mismatch) {
  for (const auto& [lattice_mismatch, symptom] : kLatticeSymptoms) {
    if (lattice_mismatch == mismatch) return symptom;
  }
  return {.name = GetValueKindName(value)};
}

}  // namespace hhfuzz
