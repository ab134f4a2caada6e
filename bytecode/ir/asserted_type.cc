#include "bytecode/ir/asserted_type.h"

namespace hhfuzz {

absl::Span<const AssertedTypeName> AssertedTypeNames() {
  using enum AssertedType::Bit;
  constexpr uint32_t kStr = kStaticString | kCountedString;
  constexpr uint32_t kVec = kStaticVec | kCountedVec;
  constexpr uint32_t kDict = kStaticDict | kCountedDict;
  constexpr uint32_t kKeyset = kStaticKeyset | kCountedKeyset;
  constexpr uint32_t kStaticArray = kStaticVec | kStaticDict | kStaticKeyset;
  constexpr uint32_t kArray = kVec | kDict | kKeyset;
  constexpr uint32_t kAnyClass = kClass | kLazyClass;
  constexpr uint32_t kPrimitive = kNull | kBool | kInt | kDouble;
  constexpr uint32_t kUncounted =
      kPrimitive | kStaticString | kStaticArray | kAnyClass | kFunc | kClsMeth | kEnumClassLabel;
  constexpr uint32_t kInit = kUncounted | kStr | kArray | kObject | kResource | kRFunc | kRClsMeth;

  // clang-format off
#define HH_OR_NULL(name, bits) {name, (bits)}, {"?" name, (bits) | kNull}
#define HH_OR_UNINIT(name, bits) HH_OR_NULL(name, bits), {"Uninit" name, (bits) | kUninit}
  static constexpr AssertedTypeName kNames[] = {
      {"Uninit", kUninit},
      {"InitNull", kNull},
      {"Null", kUninit | kNull},
      {"InitPrim", kPrimitive},
      {"InitUnc", kUncounted},
      {"Unc", kUncounted | kUninit},
      {"NonNull", kInit & ~kNull},
      {"InitCell", kInit},
      {"Cell", kInit | kUninit},
      HH_OR_UNINIT("Bool", kBool),
      HH_OR_UNINIT("Int", kInt),
      HH_OR_NULL("Dbl", kDouble),
      HH_OR_NULL("Num", kInt | kDouble),
      HH_OR_UNINIT("SStr", kStaticString),
      HH_OR_UNINIT("Str", kStr),
      HH_OR_NULL("UncArrKey", kInt | kStaticString),
      HH_OR_NULL("ArrKey", kInt | kStr),
      HH_OR_NULL("UncStrLike", kStaticString | kAnyClass),
      HH_OR_NULL("StrLike", kStr | kAnyClass),
      HH_OR_NULL("UncArrKeyCompat", kInt | kStaticString | kAnyClass),
      HH_OR_NULL("ArrKeyCompat", kInt | kStr | kAnyClass),
      HH_OR_NULL("SVec", kStaticVec),
      HH_OR_NULL("Vec", kVec),
      HH_OR_NULL("SDict", kStaticDict),
      HH_OR_NULL("Dict", kDict),
      HH_OR_NULL("SKeyset", kStaticKeyset),
      HH_OR_NULL("Keyset", kKeyset),
      HH_OR_NULL("SArrLike", kStaticArray),
      HH_OR_NULL("ArrLike", kArray),
      HH_OR_NULL("VecCompat", kVec | kClsMeth),
      HH_OR_NULL("ArrLikeCompat", kArray | kClsMeth),
      HH_OR_UNINIT("Obj", kObject),
      HH_OR_UNINIT("Obj=", kObject | kExactly),
      HH_OR_UNINIT("Obj<=", kObject | kSubclassOf),
      HH_OR_NULL("Cls", kClass),
      HH_OR_NULL("Cls=", kClass | kExactly),
      HH_OR_NULL("Cls<=", kClass | kSubclassOf),
      HH_OR_NULL("LazyCls", kLazyClass),
      HH_OR_NULL("Res", kResource),
      HH_OR_NULL("Func", kFunc),
      HH_OR_NULL("ClsMeth", kClsMeth),
      HH_OR_NULL("EnumClassLabel", kEnumClassLabel),
  };
#undef HH_OR_UNINIT
#undef HH_OR_NULL
  // clang-format on
  return kNames;
}

absl::string_view NameOfAssertedBits(uint32_t bits) {
  for (const AssertedTypeName& entry : AssertedTypeNames()) {
    if (entry.bits == (bits & ~AssertedType::kSpecialized)) return entry.name;
  }
  return {};
}

}  // namespace hhfuzz
