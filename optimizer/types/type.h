#pragma once

// A type is a set of values: a union of kinds, and at most one detail that narrows one of them.
//
//   Int=3   Null|SStr="a"   FilledVec(Int, Str)   FilledDict[Str: Int]   Null|Obj<=C&I
//
// The kinds that can have a detail form eight families: ints, floats, strings, lazy classes,
// labels, non-empty arrays, objects and classes. A type with two families has no detail, which is
// what makes the union of two types unique.

#include <bit>
#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "bytecode/values/array.h"
#include "bytecode/values/string.h"
#include "optimizer/types/class_info.h"

namespace hhfuzz::opt {

enum Bits : uint32_t {
  kBottom = 0,
  kUninit = 1 << 0,
  kNull = 1 << 1,
  kFalse = 1 << 2,
  kTrue = 1 << 3,
  kInt = 1 << 4,
  kDbl = 1 << 5,
  // Each static kind is followed by its counted counterpart.
  kStaticStr = 1 << 6,
  kStr = 3 << 6,
  kEmptyVec = 3 << 8,
  kFilledVec = 3 << 10,
  kEmptyDict = 3 << 12,
  kFilledDict = 3 << 14,
  kEmptyKeyset = 3 << 16,
  kFilledKeyset = 3 << 18,
  kObj = 1 << 20,
  kCls = 1 << 21,
  kLazyCls = 1 << 22,
  kFunc = 1 << 23,
  kClsMeth = 1 << 24,
  kRFunc = 1 << 25,
  kRClsMeth = 1 << 26,
  kLabel = 1 << 27,

  kStatic = 0x55540,
  kCounted = kStatic << 1,
  kBool = kFalse | kTrue,
  kNum = kInt | kDbl,
  kArrayKey = kInt | kStr,
  kVec = kEmptyVec | kFilledVec,
  kDict = kEmptyDict | kFilledDict,
  kKeyset = kEmptyKeyset | kFilledKeyset,
  kEmptyArray = kEmptyVec | kEmptyDict | kEmptyKeyset,
  kFilledArray = kFilledVec | kFilledDict | kFilledKeyset,
  kArray = kEmptyArray | kFilledArray,
  kClassLike = kCls | kLazyCls,
  kStringLike = kStr | kClassLike,
  kCell = (1 << 28) - 1,
  kInitCell = kCell - kUninit,
};
constexpr Bits operator|(Bits a, Bits b) { return Bits{uint32_t{a} | uint32_t{b}}; }
constexpr Bits operator&(Bits a, Bits b) { return Bits{uint32_t{a} & uint32_t{b}}; }
constexpr Bits operator~(Bits a) { return Bits{~uint32_t{a} & uint32_t{kCell}}; }
constexpr Bits& operator|=(Bits& a, Bits b) { return a = a | b; }

enum class Detail : uint8_t {
  kNone,
  kInt,        // integer()
  kDouble,     // real(), to the bit
  kName,       // string(): of a string, a lazy class or a label
  kLiteral,    // literal(): an array that is Identical() to this one
  kElements,   // elements()
  kExact,      // cls(): of an object or a class
  kSubclass,   // cls(), or a subtype of it, that implements additional_interfaces()
  kAwaitable,  // awaited(), in an object of wait_handle()
};

struct Elements;

// What a detail points to lasts as long as the program's pool and the TypeContext's arena.
class Type {
 public:
  constexpr Type() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a set of kinds is a type.
  constexpr Type(Bits bits) : head_(bits | ((bits & (kVec | kDict)) != 0 ? kIrregular : 0)) {}

  static Type Bool(bool value) { return value ? kTrue : kFalse; }
  static Type Int(int64_t value) { return {kInt, Detail::kInt, static_cast<uint64_t>(value)}; }
  static Type Double(double value) {
    return {kDbl, Detail::kDouble, std::bit_cast<uint64_t>(value)};
  }
  // `bits` is within kStr, or is kLazyCls or kLabel. The name must be static.
  static Type Named(Bits bits, const String& name) {
    return FromPointer(bits, Detail::kName, &name);
  }
  // The exact type of a static value, or of Uninit.
  static Type Of(const Value& value);
  // `bits` is kObj or kCls.
  static Type Exactly(Bits bits, const ClassInfo& cls) {
    return FromPointer(bits, Detail::kExact, &cls);
  }
  static Type SubclassOf(Bits bits, const ClassInfo& cls) {
    return FromPointer(bits, cls.is_leaf ? Detail::kExact : Detail::kSubclass, &cls);
  }
  // The subtypes of all these: at most kMaxBounds, of which only the first may be a class.
  static Type Bounded(Bits bits, absl::Span<const ClassInfo* const> bounds) {
    Type type = FromPointer(bits, Detail::kSubclass, bounds.data());
    type.head_ |= uint64_t{bounds.size() - 1} << kAdditionalCountShift;
    return type;
  }
  // For the lattice's own constructors, which keep their details in normal form.
  static Type FromPointer(Bits bits, Detail detail, const void* data) {
    return {bits, detail, std::bit_cast<uintptr_t>(data)};
  }

  // The same representation. Equal sets may be represented differently: see IsSubtype().
  bool operator==(const Type&) const = default;

  Bits bits() const { return Bits{static_cast<uint32_t>(head_)}; }
  bool empty() const { return bits() == kBottom; }
  // Whether every value is of these kinds, and whether some value is.
  bool Is(Bits kinds) const { return (bits() & ~kinds) == 0; }
  bool Could(Bits kinds) const { return (bits() & kinds) != 0; }

  Detail detail() const { return static_cast<Detail>(head_ >> kDetailShift); }
  bool has(Detail which) const { return detail() == which; }
  bool has_class() const { return has(Detail::kExact) || has(Detail::kSubclass); }
  int64_t integer() const { return static_cast<int64_t>(data_); }
  double real() const { return std::bit_cast<double>(data_); }
  const String& string() const { return *std::bit_cast<const String*>(data_); }
  const Array& literal() const { return *std::bit_cast<const Array*>(data_); }
  const Elements& elements() const { return *std::bit_cast<const Elements*>(data_); }
  const ClassInfo& cls() const {
    return additional_count() == 0 ? *std::bit_cast<const ClassInfo*>(data_) : *bounds()[0];
  }
  absl::Span<const ClassInfo* const> additional_interfaces() const {
    return {additional_count() == 0 ? nullptr : bounds() + 1, additional_count()};
  }
  Type awaited() const { return std::bit_cast<const Type*>(data_)[0]; }
  Type wait_handle() const { return std::bit_cast<const Type*>(data_)[1]; }

  // The object's class, or the class, is the late-bound class of the running function. This mark
  // needs has_class(), and means nothing in another function, so no container holds it.
  bool is_this() const { return (head_ & kThis) != 0; }
  Type WithThis(bool on) const { return WithFlag(kThis, on && has_class()); }
  // A vec or dict may have more state than its elements: a legacy mark, or a next key that is past
  // a removed one. No literal can stand for it then.
  bool may_be_irregular() const { return (head_ & kIrregular) != 0; }
  Type WithIrregular(bool on) const { return WithFlag(kIrregular, on && Could(kVec | kDict)); }

  // The instances of these classes, or the classes of these objects: `kind` is kObj or kCls.
  Type WithClassKind(Bits kind) const {
    if (!has_class()) return kind;
    Type result = *this;
    result.head_ = (head_ & ~(uint64_t{kCell} | kIrregular)) | kind;
    return result;
  }

  // The values that are of these kinds, and those that are not.
  Type Only(Bits kinds) const { return Is(kinds) ? *this : WithBits(bits() & kinds); }
  Type Without(Bits kinds) const { return Only(~kinds); }
  // Adds all values of these kinds.
  Type Or(Bits kinds) const;
  Type WithoutDetail() const { return Type(bits()).WithIrregular(may_be_irregular()); }
  // The same values, static or counted: the type of anything that is computed at run time.
  Type AnyStaticness() const {
    Type result = *this;
    result.head_ |= (head_ & kStatic) << 1 | (head_ & kCounted) >> 1;
    return result;
  }
  // What reading a variable of this type quietly gives: null if it is unset.
  Type AsRead() const { return Could(kUninit) ? WithBits((bits() & kInitCell) | kNull) : *this; }
  // Keeps the detail if `kinds` still has just its family.
  Type WithBits(Bits kinds) const;

  // The kinds among bits() that the detail narrows.
  Bits detailed_bits() const { return has(Detail::kNone) ? kBottom : bits() & kDetailable; }
  // Whether it has one value, which an instruction can push.
  bool IsConstant() const;

  static constexpr Bits kDetailable = kNum | kStr | kFilledArray | kObj | kClassLike | kLabel;
  static constexpr size_t kMaxBounds = 4;

 private:
  static constexpr int kAdditionalCountShift = 34;
  static constexpr int kDetailShift = 56;
  static constexpr uint64_t kThis = uint64_t{1} << 32;
  static constexpr uint64_t kIrregular = uint64_t{1} << 33;

  Type(Bits bits, Detail detail, uint64_t data)
      : head_(bits | static_cast<uint64_t>(detail) << kDetailShift), data_(data) {}
  size_t additional_count() const { return (head_ >> kAdditionalCountShift) % kMaxBounds; }
  const ClassInfo* const* bounds() const { return std::bit_cast<const ClassInfo* const*>(data_); }
  Type WithFlag(uint64_t flag, bool on) const {
    Type result = *this;
    result.head_ = on ? head_ | flag : head_ & ~flag;
    return result;
  }

  // Two whole words, so that a type is passed in registers.
  uint64_t head_ = 0;
  uint64_t data_ = 0;
};
static_assert(sizeof(Type) == 16);

inline Type MakeBool(bool may_be_true, bool may_be_false) {
  return (may_be_true ? kTrue : kBottom) | (may_be_false ? kFalse : kBottom);
}

// What is known of the elements of a non-empty array.
struct Elements {
  enum class Form : uint8_t {
    kTuple,    // A vec with just these values.
    kShape,    // A dict or a keyset with just these constant keys, in order, and these values.
    kUniform,  // Any number of elements, of the one key type and the one value type.
  };

  Form form;
  bool is_constant;             // Every key and value is known.
  uint8_t depth;                // The nesting depth of details, this one included.
  uint32_t weight;              // The number of types in it, at any depth.
  absl::Span<const Type> keys;  // Empty in a tuple.
  absl::Span<const Type> values;
  // More that may be known of a uniform dict: it starts with the fields of a shape, and any others,
  // which are optional, fit a uniform type. Both are null, or neither is.
  const Elements* leading = nullptr;
  const Elements* trailing = nullptr;
};

inline Type Type::WithBits(Bits kinds) const {
  const Bits narrowed = kinds & kDetailable;
  if (narrowed == kBottom || (narrowed & ~AnyStaticness().detailed_bits()) != 0) {
    return Type(kinds).WithIrregular(may_be_irregular());
  }
  Type result = *this;
  result.head_ = (head_ & ~uint64_t{kCell}) | kinds;
  return result.WithIrregular(may_be_irregular());
}

inline bool Type::IsConstant() const {
  switch (detail()) {
    case Detail::kNone:
      if (bits() == kNull || bits() == kTrue || bits() == kFalse) return true;
      return !empty() && !may_be_irregular() &&
             (Is(kEmptyVec) || Is(kEmptyDict) || Is(kEmptyKeyset));
    case Detail::kElements:
      return Is(kFilledArray) && elements().is_constant && !may_be_irregular();
    case Detail::kInt:
    case Detail::kDouble:
    case Detail::kName:
    case Detail::kLiteral:
      return Is(kDetailable);
    default:
      return false;
  }
}

// In the notation above.
std::string ToString(Type type);

}  // namespace hhfuzz::opt
