// The assembler takes only declared names for a NamedLocal, and gives a member key's local the name
// of its slot. So each name that an error may report gets a local. A key that has another name than
// its slot reads a copy in that local, which is made before the member sequence:
//
//   UnsetL name; IsUnsetL slot; JmpNZ done; CGetQuietL slot; PopL name; done:

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/dialects/convert_2026_code.h"
#include "bytecode/edit/code_editor.h"

namespace hhfuzz::text {
namespace {

bool HasLocalKey(const Instr& instr) {
  return instr.info().has(Imm::kKey) && instr.key().has_local();
}

// kNoLocal if no local has that name.
LocalId FindLocal(const Func& func, StringId name) {
  const auto found = std::ranges::find(func.local_names, name);
  return found != func.local_names.end() ? static_cast<LocalId>(found - func.local_names.begin())
                                         : kNoLocal;
}

StringId MakeUnusedName(Pool& pool, const Func& func) {
  for (size_t number = func.local_names.size();; ++number) {
    const StringId name = pool.Intern(absl::StrCat("0local", number));
    if (FindLocal(func, name) == kNoLocal) return name;
  }
}

// Named locals come first, so the unnamed ones get names too, and none is renumbered.
void AppendNamedLocal(Pool& pool, Func& func, StringId name) {
  while (func.local_names.size() < func.local_count) {
    func.local_names.push_back(MakeUnusedName(pool, func));
  }
  func.local_names.push_back(name);
  ++func.local_count;
}

// `first_added` is the first local that this pass added. Only those can hold copies.
void DeclareKeyName(Pool& pool, Func& func, NamedLocal key, LocalId first_added) {
  if (key.name == StringId::kNone || key.name == func.named(key.id).name) return;
  const LocalId owner = FindLocal(func, key.name);
  if (owner != kNoLocal) {
    // A parameter must keep its name. The printer refuses such a key.
    if (owner >= first_added || owner < func.params.size()) return;
    func.local_names[owner] = MakeUnusedName(pool, func);
  }
  AppendNamedLocal(pool, func, key.name);
}

void CopyKeyLocals(Func& func, LocalId first_added) {
  CodeEditor editor(func);
  InstrIndex base = 0;
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    Instr& instr = func.code[index];
    if (instr.info().is(OpInfo::kMemberBase)) base = index;
    if (!HasLocalKey(instr)) continue;
    const NamedLocal local = instr.key().local();
    const LocalId copy = FindLocal(func, local.name);
    const bool needs_copy = copy != kNoLocal && copy >= first_added;
    if (!needs_copy && local.name != StringId::kNone) continue;
    MemberKey key = MemberKey::OfLocal(instr.key().kind, func.named(needs_copy ? copy : local.id));
    key.readonly = instr.readonly_op();
    instr.set_key(key);
    if (!needs_copy) continue;
    const int32_t line = func.code[base].line();
    editor.InsertBefore(
        base,
        {Instr(Op::kUnsetL, line).set_local(copy), Instr(Op::kIsUnsetL, line).set_local(local.id),
         Instr(Op::kJmpNZ, line).set_label(CodeEditor::WithinRun(5)),
         Instr(Op::kCGetQuietL, line).set_local(local.id), Instr(Op::kPopL, line).set_local(copy)});
  }
  if (editor.has_edits()) editor.Apply();
}

}  // namespace

void DeclareReportedNames(Pool& pool, Func& func) {
  const LocalId first_added = func.local_count;
  for (const Instr& instr : func.code) {
    if (HasLocalKey(instr)) DeclareKeyName(pool, func, instr.key().local(), first_added);
  }
  for (const Instr& instr : func.code) {
    if (!instr.info().has(Imm::kNamedLocal)) continue;
    const StringId name = instr.named_local().name;
    if (name != StringId::kNone && FindLocal(func, name) == kNoLocal) {
      AppendNamedLocal(pool, func, name);
    }
  }
  CopyKeyLocals(func, first_added);
}

}  // namespace hhfuzz::text
