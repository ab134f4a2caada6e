// Each allocation that may be of a reified class is followed by what 4.165 did inside it:
//
//   if (the class has reified generics) {
//     if (generics were given) {
//       $object->86reifiedcheck($generics);
//       $object->86reifiedinit($generics);
//       goto done;
//     }
//     CheckClsRGSoft
//   }
//   if (it has a reified ancestor) $object->86reifiedinit(vec[]);
//
// 86reifiedinit checks the generics too, but 4.165 had first checked them at the allocation, and
// reported that line. 86reifiedcheck is marked builtin so that it reports its caller's line.

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/ir/builder.h"

namespace hhfuzz::text {
namespace {

constexpr absl::string_view kInitMethod = "86reifiedinit";

bool HasReifiedGenerics(const Pool& pool, const Class& cls) {
  return FindUserAttribute(pool, cls.user_attributes, "__Reified") != nullptr;
}

// The code that replaces one allocation.
class Sequence {
 public:
  Sequence(Pool& pool, CodeEditor& editor, int32_t line)
      : pool_(pool), editor_(editor), line_(line) {}

  const std::vector<Instr>& code() const { return code_; }
  Instr& Add(Instr instr) { return code_.emplace_back(instr.set_line(line_)); }
  Instr& Add(Op op) { return Add(Instr(op)); }
  // Chooses the instruction that pushes the class being allocated.
  void set_class(Instr push_class) { push_class_ = push_class; }

  void RefuseReifiedStatic() {
    const size_t allowed = SkipUnless(Op::kClassHasReifiedGenerics);
    Add(Op::kString).set_name(pool_.Intern("Cannot call new static since class "));
    EmitClassQuery(Op::kClassName);
    Add(Op::kString).set_name(pool_.Intern(" has reified generics"));
    Add(Op::kConcatN).set_count(3);
    Add(Op::kFatal).set_subop(FatalOp::kRuntime);
    PatchJump(allowed);
  }

  // `new self` and `new parent` take the generics of $this.
  void StoreGenericsOfThis(LocalId generics) {
    Add(Op::kUnsetL).set_local(generics);
    const size_t plain = SkipUnless(Op::kClassHasReifiedGenerics);
    EmitClassQuery(Op::kGetClsRGProp);
    Add(Op::kPopL).set_local(generics);
    PatchJump(plain);
  }

  // `generics` is kNoLocal if the allocation never has any.
  void InitializeObject(LocalId generics) {
    const size_t plain = SkipUnless(Op::kClassHasReifiedGenerics);
    size_t initialized = 0;
    if (generics != kNoLocal) {
      Add(Op::kIssetL).set_local(generics);
      const size_t erased = Jump(Op::kJmpZ);
      Call(kReifiedCheckMethod, Instr(Op::kCGetQuietL).set_local(generics));
      Call(kInitMethod, Instr(Op::kCGetQuietL).set_local(generics));
      initialized = Jump(Op::kJmp);
      PatchJump(erased);
    }
    EmitClassQuery(Op::kCheckClsRGSoft);
    PatchJump(plain);
    const size_t done = SkipUnless(Op::kHasReifiedParent);
    Heap heap;
    Call(kInitMethod, Instr(Op::kVec).set_array(pool_.InternArray(Array::New(heap, Kind::kVec))));
    PatchJump(done);
    if (generics != kNoLocal) PatchJump(initialized);
  }

 private:
  size_t Jump(Op op) {
    Add(op);
    return code_.size() - 1;
  }
  void PatchJump(size_t jump) { code_[jump].set_label(CodeEditor::WithinRun(code_.size())); }
  void EmitClassQuery(Op query_op) {
    Add(push_class_);
    Add(query_op);
  }
  size_t SkipUnless(Op query_op) {
    EmitClassQuery(query_op);
    return Jump(Op::kJmpZ);
  }
  void Call(absl::string_view method, Instr push_argument) {
    Add(Op::kDup);
    Add(Op::kNullUninit);
    Add(push_argument);
    Add(editor_.WithCall(Instr(Op::kFCallObjMethodD), {.argument_count = 1}))
        .set_class_name(StringId::kEmpty)
        .set_subop(ObjMethodOp::kNullThrows)
        .set_name(pool_.Intern(method));
    Add(Op::kPopC);
  }

  Pool& pool_;
  CodeEditor& editor_;
  int32_t line_;
  Instr push_class_;
  std::vector<Instr> code_;
};

Op GetPushOp(SpecialClsRef ref) {
  if (ref == SpecialClsRef::kLateBoundCls) return Op::kLateBoundCls;
  return ref == SpecialClsRef::kSelfCls ? Op::kSelfCls : Op::kParentCls;
}

Func MakeCheckMethod(Pool& pool, LineRange lines) {
  Func func{.name = pool.Intern(kReifiedCheckMethod),
            .attrs = {Attr::kPublic, Attr::kBuiltin, Attr::kNoInjection},
            .lines = lines,
            .params = {Param{}},
            .static_coeffects = {pool.Intern("pure")},
            .local_names = {pool.Intern("generics")},
            .local_count = 1};
  FuncBuilder builder;
  builder.Start(func);
  builder.Emit(Op::kCGetL).set_named_local(func.named(0));
  builder.Emit(Op::kCheckClsReifiedGenericMismatch);
  builder.Emit(Op::kNull);
  builder.Emit(Op::kRetC);
  builder.Finish();
  return func;
}

// For each instruction, how many jumps, entries and region boundaries there are at it.
std::vector<uint32_t> CountIncomingEdges(const Func& func) {
  std::vector<uint32_t> incoming_edges(func.code.size() + 1);
  const auto count = [&](InstrIndex index) { ++incoming_edges[index]; };
  for (const Instr& instr : func.code) ForEachTarget(func, instr, count);
  for (const Handler& handler : func.handlers) {
    for (const InstrIndex index : {handler.begin, handler.end, handler.target}) count(index);
  }
  for (const Param& param : func.params) {
    if (param.default_entry != kNoInstr) count(param.default_entry);
  }
  return incoming_edges;
}

// Whether the code of `func` at `start` equals that of `model`, up to a renaming of the two locals.
bool HasCopyOf(const Func& model, const Func& func, InstrIndex start) {
  std::array<LocalId, 2> locals = {kNoLocal, kNoLocal};
  for (InstrIndex offset = 0; offset < model.code.size(); ++offset) {
    Instr expected = model.code[offset];
    const Instr& found = func.code[start + offset];
    const OpInfo& info = expected.info();
    if (found.op() != expected.op()) return false;
    if (info.has(Imm::kLabel)) expected.set_label(start + expected.label());
    if (info.has(Imm::kLocal)) {
      LocalId& local = locals.at(expected.local());
      if (local == kNoLocal) local = found.local();
      expected.set_local(local);
    }
    if (info.has(Imm::kCall)) {
      if (func.call_of(found).argument_cells() != 1) return false;
      expected.set_call_index(found.call_index());
    }
    if (expected.set_line(found.line()) != found) return false;
  }
  return true;
}

bool IsAllocation(const Instr& instr) {
  return instr.op() == Op::kNewObj || instr.op() == Op::kNewObjD || instr.op() == Op::kNewObjS;
}

}  // namespace

ReifiedLowering::ReifiedLowering(Program& program) : pool_(*program.pool) {
  const auto lower = [this](StringId name) { return absl::AsciiStrToLower(pool_.text(name)); };
  absl::flat_hash_map<std::string, std::vector<StringId>> children;
  std::vector<StringId> pending;
  for (const Unit& unit : program.units) {
    for (const Class& cls : unit.classes) {
      if (HasReifiedGenerics(pool_, cls)) pending.push_back(cls.name);
      if (cls.parent != StringId::kNone) children[lower(cls.parent)].push_back(cls.name);
    }
  }
  while (!pending.empty()) {
    const std::string name = lower(pending.back());
    pending.pop_back();
    if (!reified_.insert(name).second) continue;
    const std::vector<StringId>& below = children[name];
    pending.append_range(below);
  }
}

void ReifiedLowering::PrepareClass(Class& cls, ClassSource& source) {
  if (reified_.empty()) return;
  bool has_check = false;
  for (Func& method : cls.methods) {
    has_check = has_check || pool_.text(method.name) == kReifiedCheckMethod;
    if (pool_.text(method.name) != kInitMethod) continue;
    method.attrs.set(Attr::kProtected, false).set(Attr::kPrivate, false).set(Attr::kPublic);
  }
  if (has_check || !HasReifiedGenerics(pool_, cls)) return;
  cls.methods.push_back(MakeCheckMethod(pool_, cls.lines));
  source.methods.push_back({.offset = source.offset});
}

bool ReifiedLowering::MayBeReified(const Instr& instr) const {
  if (reified_.empty()) return false;
  return instr.op() != Op::kNewObjD ||
         reified_.contains(absl::AsciiStrToLower(pool_.text(instr.class_name())));
}

void ReifiedLowering::LowerNew(Func& func, InstrIndex index, CodeEditor& editor,
                               Temporaries& temporaries) {
  Instr& instr = func.code[index];
  const bool takes_generics = instr.count() != 0;
  instr.set_count(0);
  if (!MayBeReified(instr)) {
    if (takes_generics) editor.Replace(index, index + 1, {Instr(Op::kPopC, instr.line()), instr});
    return;
  }
  Sequence sequence(pool_, editor, instr.line());
  LocalId generics = kNoLocal;
  if (takes_generics) {
    generics = TemporaryLocal(func, temporaries.generics);
    sequence.Add(Op::kPopL).set_local(generics);
  }
  if (instr.op() == Op::kNewObj) {
    sequence.Add(Op::kSetL).set_local(TemporaryLocal(func, temporaries.cls));
    sequence.set_class(Instr(Op::kCGetQuietL).set_local(temporaries.cls));
  } else if (instr.op() == Op::kNewObjD) {
    sequence.set_class(Instr(Op::kResolveClass).set_class_name(instr.class_name()));
  } else {
    const auto ref = instr.subop<SpecialClsRef>();
    sequence.set_class(Instr(GetPushOp(ref)));
    if (ref == SpecialClsRef::kLateBoundCls) {
      sequence.RefuseReifiedStatic();
    } else {
      generics = TemporaryLocal(func, temporaries.generics);
      sequence.StoreGenericsOfThis(generics);
    }
  }
  sequence.Add(instr);
  sequence.InitializeObject(generics);
  editor.Replace(index, index + 1, sequence.code());
}

void ReifiedLowering::RestoreClass(Class& cls) const {
  std::erase_if(cls.methods, [this](const Func& method) {
    return pool_.text(method.name) == kReifiedCheckMethod;
  });
}

std::optional<std::string> ReifiedLowering::DowngradeAllocations(Func& func) {
  if (reified_.empty()) return std::nullopt;
  const std::vector<uint32_t> incoming_edges = CountIncomingEdges(func);
  CodeEditor editor(func);
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    const Instr& instr = func.code[index];
    if (!IsAllocation(instr) || !MayBeReified(instr)) continue;
    if (instr.op() != Op::kNewObjS && DowngradeNew(func, index, true, incoming_edges, editor))
      continue;
    if (DowngradeNew(func, index, false, incoming_edges, editor)) continue;
    return absl::StrCat("a ", instr.info().name, " that leaves reified generics to other code");
  }
  if (editor.has_edits()) editor.Apply();
  return std::nullopt;
}

// Lowers the allocation in isolation, and searches `func` for the resulting sequence around
// `index`.
bool ReifiedLowering::DowngradeNew(Func& func, InstrIndex index, bool takes_generics,
                                   const std::vector<uint32_t>& incoming_edges,
                                   CodeEditor& editor) {
  const Instr downgraded = Instr(func.code[index]).set_count(takes_generics ? 1 : 0);
  Func model{.code = {downgraded}};
  CodeEditor model_editor(model);
  Temporaries temporaries;
  LowerNew(model, 0, model_editor, temporaries);
  model_editor.Apply();
  const auto before =
      static_cast<InstrIndex>(std::ranges::find_if(model.code, IsAllocation) - model.code.begin());
  if (before > index) return false;
  const InstrIndex start = index - before;
  const auto end = static_cast<InstrIndex>(start + model.code.size());
  if (end > func.code.size() || !HasCopyOf(model, func, start)) return false;
  const std::vector<uint32_t> own = CountIncomingEdges(model);
  if (!std::equal(own.begin() + 1, own.end() - 1, incoming_edges.begin() + start + 1)) return false;
  editor.Replace(start, end, {downgraded});
  return true;
}

}  // namespace hhfuzz::text
