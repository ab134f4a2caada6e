#pragma once

// Type structures: the dicts that describe a type for `is`, `as`, type constants and reified
// generics. A program can pass any dict as one, so a field that is missing or of the wrong type
// reads as empty.

#include <string>

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// The numbers are those of HH\TypeStructureKind.
enum class TypeKind : uint8_t {
  kVoid = 0,
  kInt = 1,
  kBool = 2,
  kFloat = 3,
  kString = 4,
  kResource = 5,
  kNum = 6,
  kArrayKey = 7,
  kNoReturn = 8,
  kMixed = 9,
  kTuple = 10,
  kFunction = 11,
  kTypeVar = 13,
  kShape = 14,
  kClass = 15,
  kInterface = 16,
  kTrait = 17,
  kEnum = 18,
  kDict = 19,
  kVec = 20,
  kKeyset = 21,
  kVecOrDict = 22,
  kNonNull = 23,
  kDarray = 24,
  kVarray = 25,
  kVarrayOrDarray = 26,
  kAnyArray = 27,
  kNull = 28,
  kNothing = 29,
  kDynamic = 30,
  kUnion = 31,
  kRecursiveUnion = 32,
  kClassPointer = 33,
  kClassOrClassname = 34,
  kObject = 35,
  kUnresolved = 101,
  kTypeAccess = 102,
  kXhp = 103,
  kReified = 104,
  kInvalid = 255,  // Matches nothing.
};

// A view of a value that must outlive it.
class TypeStructure {
 public:
  explicit TypeStructure(const Value* value)
      : dict_(value != nullptr && value->is_dict() ? value : nullptr) {}
  explicit TypeStructure(const Value& value) : TypeStructure(&value) {}

  bool exists() const { return dict_ != nullptr; }
  const Value& value() const { return *dict_; }
  TypeKind kind() const;

  const Value* Find(absl::string_view field) const {
    return dict_ != nullptr ? dict_->as_array().Find(field) : nullptr;
  }
  bool Has(absl::string_view field) const { return Find(field) != nullptr; }
  bool Flag(absl::string_view field) const;
  absl::string_view Text(absl::string_view field) const;
  absl::Span<const Value> List(absl::string_view field) const;
  TypeStructure Child(absl::string_view field) const { return TypeStructure(Find(field)); }

  bool IsWildcard() const { return kind() == TypeKind::kTypeVar && Text("name") == "_"; }

  // The dict in `field`, or null.
  const Array* FindDict(absl::string_view field) const;
  // Of a shape: its dict of fields, or null. Each is a type, or wraps one as its "value".
  const Array* fields() const { return FindDict("fields"); }
  TypeStructure Unwrapped() const { return Has("value") ? Child("value") : *this; }

 private:
  const Value* dict_;
};

// Sets a field of `type`, unless that is no dict.
void SetField(Machine& m, Value& type, absl::string_view field, Value value);

// Merges the resolved operands of `shape(...A, ...B)` from left to right. Sets `is_invalid` if an
// operand is not a shape, in which case the result may still have "splat_elem_types".
Value MergeShapeSplat(Machine& m, absl::Span<const Value> operands, bool& is_invalid);

// As messages spell the type.
std::string TypeName(TypeStructure type);
// "<int,HH\vec<C>>", with the aliases that the types came through.
std::string GenericsName(absl::Span<const Value> generics, bool shows_alias_arguments);

// Resolution replaces names by the classes, aliases and type constants that they denote. If a name
// is undefined, it sets `error` and returns Uninit, since `is` continues in that case.
struct TypeScope {
  const LinkedClass* declaring = nullptr;   // `self`
  const LinkedClass* late_bound = nullptr;  // `this`
  absl::Span<const Value> holes;  // The types to substitute for the parts of kind kReified.
  bool is_tested = false;         // The type is for `is` or `as`.
};
Value ResolveType(Machine& m, const Value& type, const TypeScope& scope, std::string& error);
Value ResolveAlias(Machine& m, const LinkedAlias& alias, const Value& name, std::string& error);
// Here every resolution failure is fatal.
Value TypeConstantValue(Machine& m, const LinkedClass& cls, absl::string_view name);
// The same, but a constant that is abstract or cannot be resolved gives a class with no instances.
Value TypeConstantOrEmptyType(Machine& m, const LinkedClass& cls, absl::string_view name);

// The fatal error for a type that `is` and `as` cannot test.
[[nodiscard]] bool CheckTestable(Machine& m, TypeStructure type);

// Why a value is not of a type, for the message of `as`.
struct Mismatch {
  std::string expected;
  std::string given;
  std::string path;
};
// The test of `is` and `as`, on a resolved type. With `shallow`, shapes and tuples are only told
// from other values.
Result<bool> IsOfType(Machine& m, const Value& value, TypeStructure type, bool shallow = false,
                      Mismatch* mismatch = nullptr);
// The test of a hint with reified parts. Sets `only_warn` if all that differs is soft.
Result<bool> SatisfiesReifiedHint(Machine& m, const Value& value, TypeStructure type,
                                  bool& only_warn);

}  // namespace hhfuzz::eval
