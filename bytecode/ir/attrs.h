#pragma once

#include <concepts>
#include <cstdint>

namespace hhfuzz {

// A set of an enum's values, which are bit numbers.
template <typename Enum, typename Bits>
class FlagSet {
 public:
  constexpr FlagSet() = default;
  template <std::same_as<Enum>... Flags>
  constexpr FlagSet(Enum first, Flags... others)  // NOLINT(google-explicit-constructor)
      : bits_(static_cast<Bits>((Mask(first) | ... | Mask(others)))) {}
  static constexpr FlagSet FromBits(Bits bits) {
    FlagSet result;
    result.bits_ = bits;
    return result;
  }
  constexpr bool operator==(const FlagSet&) const = default;

  constexpr bool has(Enum flag) const { return (bits_ & Mask(flag)) != 0; }
  constexpr bool has_any(FlagSet other) const { return (bits_ & other.bits_) != 0; }
  constexpr FlagSet& set(Enum flag, bool on = true) {
    bits_ = static_cast<Bits>(on ? bits_ | Mask(flag) : bits_ & ~Mask(flag));
    return *this;
  }
  constexpr Bits bits() const { return bits_; }

 private:
  static constexpr Bits Mask(Enum flag) {
    return static_cast<Bits>(Bits{1} << static_cast<int>(flag));
  }
  Bits bits_ = 0;
};

// The numbers of all the flags below are stored in binary programs: append only.

// What a listing puts in square brackets before a declaration.
enum class Attr : uint8_t {
  kPublic,
  kProtected,
  kPrivate,
  kInternal,
  kStatic,
  kEnum,
  kDeepInit,
  kInterface,
  kNoExpandTrait,
  kAbstract,
  kNoOverride,
  kFinal,
  kSealed,
  kTrait,
  kUnique,
  kBuiltin,
  kPersistent,
  kIsConst,
  kReadonly,
  kReadonlyReturn,
  kReadonlyThis,
  kNoDynamicProps,
  kDynConstructible,
  kProvSkipFrame,
  kFoldable,
  kNoInjection,
  kInterceptable,
  kDynCallable,
  kLsb,
  kNoBadRedeclare,
  kSysInitialVal,
  kNoImplicitNull,
  kInitialSatisfiesTc,
  kLateInit,
  kNoReifiedInit,
  kIsMethCaller,
  kEnumClass,
  kInternalSoft,
  kHasInheritedReturnTypes,
  kNoOverrideRegular,
  kDynReferenced,
  kLoadStrictPackages,
  kInStrictPackage,
  kEagerOnly,
  kNoMock,
  kNoRecording,
  kVariadicNamedParam,
  kSplatParam,
};
using Attrs = FlagSet<Attr, uint64_t>;

enum class HintFlag : uint8_t {
  kNullable,
  kExtendedHint,
  kTypeVar,
  kSoft,
  kTypeConstant,
  kDisplayNullable,
  kUpperBound,
  // A call does not check this parameter: 4.165 code that omitted its VerifyParamType.
  kUnenforced,
  // An optimizer has replaced aliases and enums in the name with what they stand for.
  kResolved,
};
using HintFlags = FlagSet<HintFlag, uint16_t>;

enum class FuncFlag : uint8_t {
  kAsync,
  kGenerator,
  kPairGenerator,
  kClosureBody,
  kMemoizeWrapper,
  kMemoizeWrapperLsb,
};
using FuncFlags = FlagSet<FuncFlag, uint8_t>;

enum class CallFlag : uint8_t {
  kUnpack,
  kGenerics,
  kLockWhileUnwinding,
  kSkipRepack,
  kSkipCoeffectsCheck,
  kEnforceMutableReturn,
  kEnforceReadonlyThis,
};
using CallFlags = FlagSet<CallFlag, uint8_t>;

}  // namespace hhfuzz
