#pragma once

// The sub-operations of instructions. Their numbers are stored in binary programs: append only.

#include <cstdint>

namespace hhfuzz {

enum class SetOpOp : uint8_t {
  kPlusEqual,
  kMinusEqual,
  kMulEqual,
  kConcatEqual,
  kDivEqual,
  kPowEqual,
  kModEqual,
  kAndEqual,
  kOrEqual,
  kXorEqual,
  kSlEqual,
  kSrEqual,
};
enum class IncDecOp : uint8_t { kPreInc, kPostInc, kPreDec, kPostDec };
enum class IsTypeOp : uint8_t {
  kNull,
  kBool,
  kInt,
  kDbl,
  kStr,
  kObj,
  kRes,
  kScalar,
  kKeyset,
  kDict,
  kVec,
  kArrLike,
  kClsMeth,
  kFunc,
  kLegacyArrLike,
  kClass,
};
enum class MOpMode : uint8_t { kNone, kWarn, kDefine, kUnset, kInOut };
enum class QueryMOp : uint8_t { kCGet, kCGetQuiet, kIsset, kInOut };
enum class ReadonlyOp : uint8_t { kAny, kReadonly, kMutable, kCheckROCOW, kCheckMutROCOW };
enum class FatalOp : uint8_t { kRuntime, kParse, kRuntimeOmitFrame };
enum class BareThisOp : uint8_t { kNotice, kNoNotice, kNeverNull };
enum class SpecialClsRef : uint8_t { kSelfCls, kLateBoundCls, kParentCls };
enum class OODeclExistsOp : uint8_t { kClass, kInterface, kTrait };
enum class CollectionType : uint8_t { kVector, kMap, kSet, kPair, kImmVector, kImmMap, kImmSet };
enum class SwitchKind : uint8_t { kUnbounded, kBounded };
enum class InitPropOp : uint8_t { kStatic, kNonStatic };
enum class SilenceOp : uint8_t { kStart, kEnd };
enum class ObjMethodOp : uint8_t { kNullThrows, kNullSafe };
enum class ContCheckOp : uint8_t { kIgnoreStarted, kCheckStarted };
enum class SetRangeOp : uint8_t { kForward, kReverse };
enum class IsLogAsDynamicCallOp : uint8_t { kLogAsDynamicCall, kDontLogAsDynamicCall };
enum class TypeStructResolveOp : uint8_t { kResolve, kDontResolve };
enum class TypeStructEnforceKind : uint8_t { kDeep, kShallow };
enum class AsTypeStructExceptionKind : uint8_t { kError, kTypehint };
enum class ClassGetCMode : uint8_t { kNormal, kExplicitConversion, kUnsafeBackdoor };
// What a return checks against the return hint. RetM checks its deepest cell.
enum class VerifyRetKind : uint8_t { kNone, kAll, kNonNull };

// E is an element and P a property, named by a stack cell (C), a local (L), a string (T) or an
// integer (I). QT is the null-safe property, and W appends.
enum class KeyKind : uint8_t { kEC, kEL, kET, kEI, kPC, kPL, kPT, kQT, kW };

}  // namespace hhfuzz
