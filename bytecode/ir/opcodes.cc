#include "bytecode/ir/opcodes.h"

#include <initializer_list>

namespace hhfuzz {
namespace {

constexpr uint8_t CountFixed(absl::string_view cells, char& variable) {
  uint8_t count = 0;
  for (const char cell : cells) {
    if (cell == 'C' || cell == 'U' || cell == 'X') {
      ++count;
    } else {
      variable = cell;
    }
  }
  return count;
}

constexpr OpInfo MakeOpInfo(absl::string_view name, std::initializer_list<Imm> immediates,
                            absl::string_view inputs, absl::string_view outputs, int flags,
                            VersionRange versions) {
  OpInfo info{.name = name, .inputs = inputs, .outputs = outputs, .versions = versions};
  for (const Imm imm : immediates) {
    info.imm_list[info.imm_count++] = imm;
    info.imm_set |= uint64_t{1} << static_cast<int>(imm);
  }
  info.flags = static_cast<uint16_t>(flags);
  char variable_output = 0;
  info.fixed_inputs = CountFixed(inputs, info.variable_input);
  info.fixed_outputs = CountFixed(outputs, variable_output);
  if (outputs == "U" || outputs == "X") info.output_mark = outputs[0];
  return info;
}

constexpr std::array<OpInfo, kOpCount> BuildTable() {
  using enum Imm;
  using enum OpInfo::Flag;
  using enum HhvmVersion;
  constexpr VersionRange kAll{k4165, k2026};
  constexpr VersionRange kUntil2024{k4165, k2024};
  constexpr VersionRange kOnly2024{k2024, k2024};
  constexpr VersionRange kSince2024{k2024, k2026};
  constexpr VersionRange kSince2026{k2026, k2026};
  std::array<OpInfo, kOpCount> table{};
#define HH_LIST(...) {__VA_ARGS__}
#define HH_OPCODE(number, name, immediates, inputs, outputs, flags, versions) \
  table[number] = MakeOpInfo(#name, HH_LIST immediates, inputs, outputs, flags, versions);
#include "bytecode/ir/opcodes.def"
#undef HH_OPCODE
#undef HH_LIST
  return table;
}

}  // namespace

constinit const std::array<OpInfo, kOpCount> kOpTable = BuildTable();

absl::Span<const absl::string_view> SubopNames(Imm imm) {
#define HH_SUBOP(kind, ...)                                      \
  case Imm::k##kind: {                                           \
    static constexpr absl::string_view kNames[] = {__VA_ARGS__}; \
    return kNames;                                               \
  }
  switch (imm) {
    HH_SUBOP(SetOpOp, "PlusEqual", "MinusEqual", "MulEqual", "ConcatEqual", "DivEqual", "PowEqual",
             "ModEqual", "AndEqual", "OrEqual", "XorEqual", "SlEqual", "SrEqual")
    HH_SUBOP(IncDecOp, "PreInc", "PostInc", "PreDec", "PostDec")
    HH_SUBOP(IsTypeOp, "Null", "Bool", "Int", "Dbl", "Str", "Obj", "Res", "Scalar", "Keyset",
             "Dict", "Vec", "ArrLike", "ClsMeth", "Func", "LegacyArrLike", "Class")
    HH_SUBOP(MOpMode, "None", "Warn", "Define", "Unset", "InOut")
    HH_SUBOP(QueryMOp, "CGet", "CGetQuiet", "Isset", "InOut")
    HH_SUBOP(ReadonlyOp, "Any", "Readonly", "Mutable", "CheckROCOW", "CheckMutROCOW")
    HH_SUBOP(FatalOp, "Runtime", "Parse", "RuntimeOmitFrame")
    HH_SUBOP(BareThisOp, "Notice", "NoNotice", "NeverNull")
    HH_SUBOP(SpecialClsRef, "SelfCls", "LateBoundCls", "ParentCls")
    HH_SUBOP(OODeclExistsOp, "Class", "Interface", "Trait")
    HH_SUBOP(CollectionType, "Vector", "Map", "Set", "Pair", "ImmVector", "ImmMap", "ImmSet")
    HH_SUBOP(SwitchKind, "Unbounded", "Bounded")
    HH_SUBOP(InitPropOp, "Static", "NonStatic")
    HH_SUBOP(SilenceOp, "Start", "End")
    HH_SUBOP(ObjMethodOp, "NullThrows", "NullSafe")
    HH_SUBOP(ContCheckOp, "IgnoreStarted", "CheckStarted")
    HH_SUBOP(SetRangeOp, "Forward", "Reverse")
    HH_SUBOP(IsLogAsDynamicCallOp, "LogAsDynamicCall", "DontLogAsDynamicCall")
    HH_SUBOP(TypeStructResolveOp, "Resolve", "DontResolve")
    HH_SUBOP(TypeStructEnforceKind, "Deep", "Shallow")
    HH_SUBOP(AsTypeStructExceptionKind, "Error", "Typehint")
    HH_SUBOP(ClassGetCMode, "Normal", "ExplicitConversion", "UnsafeBackdoor")
    HH_SUBOP(VerifyRetKind, "None", "All", "NonNull")
    default:
      return {};
  }
#undef HH_SUBOP
}

}  // namespace hhfuzz
