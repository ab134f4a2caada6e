#pragma once

// How each dialect spells instructions. tables/ has a frozen table for each of HHVM's dialects; the
// dialect "hhfuzz" follows ir/opcodes.def.
//
// Most 4.165 instructions are read as their 2024 equivalents. The rest become placeholders, which
// lowering.h replaces before anything else sees them:
//   IterInit, IterNext   LIterInit or LIterNext, with kNoLocal for the base
//   NewObjR, NewObjRD    NewObj or NewObjD, with a count() of 1
//   CreateCl             with the class's index as its element_size()

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/formats.h"
#include "bytecode/ir/instr.h"

namespace hhfuzz::text {

struct OpcodeForm {
  absl::string_view name;
  Instr start;  // The opcode, with any immediate that the text leaves out.
  absl::Span<const Imm> immediates;
  bool ends_with_unused_local = false;
};

// `dialect` must be 4.165 or later, here and below.
absl::Span<const OpcodeForm> GetOpcodeForms(Dialect dialect);
// Null if the dialect has no such opcode.
const OpcodeForm* FindOpcodeForm(Dialect dialect, absl::string_view name);
// The form that `instr` is printed in, or null if the dialect lacks its opcode.
const OpcodeForm* FindOpcodeForm(Dialect dialect, const Instr& instr);
// The values of a sub-operation that the dialect has.
absl::Span<const absl::string_view> GetSubopNames(Dialect dialect, Imm imm);

// The opcode that 4.165 would have for an instruction or a placeholder.
absl::string_view NameIn4165(const Instr& instr);

// The attributes that HHVM's assembler takes on one kind of declaration. The others mean nothing
// there. In 2026, `persistent` and `builtin` fail assertions outside a repo and the system library.
struct AssemblerAttrs {
  Attrs in_both;
  Attrs only_in_4165;
  Attrs only_in_2026;

  constexpr Attrs GetAttrsIn(Dialect dialect) const {
    return Attrs::FromBits(in_both.bits() |
                           (dialect == Dialect::k4165 ? only_in_4165 : only_in_2026).bits());
  }
};
inline constexpr AssemblerAttrs kFuncAttrs = {
    {Attr::kPublic, Attr::kProtected, Attr::kPrivate, Attr::kInternal, Attr::kStatic,
     Attr::kAbstract, Attr::kNoOverride, Attr::kFinal, Attr::kTrait, Attr::kReadonlyReturn,
     Attr::kReadonlyThis, Attr::kProvSkipFrame, Attr::kFoldable, Attr::kNoInjection,
     Attr::kInterceptable, Attr::kDynCallable, Attr::kIsMethCaller},
    {Attr::kUnique, Attr::kPersistent, Attr::kBuiltin},
    {Attr::kInternalSoft, Attr::kHasInheritedReturnTypes, Attr::kLoadStrictPackages,
     Attr::kEagerOnly, Attr::kNoRecording, Attr::kVariadicNamedParam, Attr::kSplatParam}};
inline constexpr AssemblerAttrs kClassAttrs = {
    {Attr::kInternal, Attr::kEnum, Attr::kInterface, Attr::kNoExpandTrait, Attr::kAbstract,
     Attr::kNoOverride, Attr::kFinal, Attr::kSealed, Attr::kTrait, Attr::kIsConst,
     Attr::kNoDynamicProps, Attr::kDynConstructible, Attr::kNoReifiedInit, Attr::kEnumClass},
    {Attr::kUnique, Attr::kPersistent, Attr::kBuiltin},
    {Attr::kInternalSoft, Attr::kNoOverrideRegular, Attr::kDynReferenced, Attr::kInStrictPackage,
     Attr::kNoMock}};
inline constexpr AssemblerAttrs kPropertyAttrs = {
    {Attr::kPublic, Attr::kProtected, Attr::kPrivate, Attr::kInternal, Attr::kStatic,
     Attr::kDeepInit, Attr::kTrait, Attr::kIsConst, Attr::kReadonly, Attr::kLsb,
     Attr::kNoBadRedeclare, Attr::kSysInitialVal, Attr::kNoImplicitNull, Attr::kInitialSatisfiesTc,
     Attr::kLateInit},
    {},
    {Attr::kInternalSoft}};
inline constexpr AssemblerAttrs kAliasAttrs = {{}, {Attr::kPersistent}, {}};
inline constexpr AssemblerAttrs kModuleAttrs = {{}, {Attr::kUnique, Attr::kPersistent}, {}};

// Whether HHVM's assembler reads all of `text` as one word, or as one declared name.
bool IsWordIn4165(absl::string_view text);
bool IsNameIn4165(absl::string_view text);

}  // namespace hhfuzz::text
