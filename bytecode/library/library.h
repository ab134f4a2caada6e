#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/hhvm_version.h"
#include "bytecode/ir/name_map.h"
#include "bytecode/ir/program.h"
#include "bytecode/values/host.h"

namespace hhfuzz {

// What a native function is called with. The caller has checked the number and types of the
// arguments against the signature, and filled in the defaults.
struct NativeCall {
  // One for each parameter. A variadic one is a vec. An inout one is changed in place.
  absl::Span<Value> args;
  Object* self = nullptr;         // For an instance method.
  const ClassRef* cls = nullptr;  // For any method: the late-bound class.
};
using NativeFn = Value (*)(Host& host, const NativeCall& call);

enum class Effects : uint8_t {
  // The result depends only on the arguments, and every side effect goes through the Host, so a
  // call can be folded if it makes no request of the constant folder's host.
  kPure,
  // May print, call back, or use the state of the run. Its result is opaque to the optimizer.
  kAny,
};

// One row of the library's table: a native function, or a native method of a library class.
struct NativeDecl {
  // As Hack writes it, with literal defaults:
  //   "strpos(string $haystack, mixed $needle, int $offset = 0): mixed"
  //   "static HH\\Shapes::removeKey(inout dict $shape, arraykey $key)[]: void"
  // signature.h has the whole grammar. The optimizer trusts the return hint.
  absl::string_view signature;
  Effects effects;
  // Null if it needs more of the run than a Host offers: the evaluator implements those.
  NativeFn run = nullptr;
};

// A row, parsed.
struct NativeFunc {
  const NativeDecl* decl;
  const Class* cls;  // Null for a function.
  // In Library::unit(), with its parameters and hints. Its code is a lone NativeImpl, and its
  // parameters have no default entries.
  const Func* func;
  // Static values for the last parameters, a variadic one aside.
  std::vector<Value> defaults;
  // HHVM writes this one in Hack, so bad arguments get the errors of an ordinary function.
  bool is_hack = false;
};

NameCase GetFunctionNameCase(const Semantics& semantics);

// The declarations that every program of one version of HHVM can use. Built at the first use, and
// never changed.
class Library {
 public:
  static const Library& Get(const Semantics& semantics);

  // The libraries of all versions share one pool.
  static const Pool& pool();
  // Every library function, class, constant and alias. Some have code, and the rest are native.
  const Unit& unit() const { return unit_; }
  absl::Span<const NativeFunc> natives() const { return natives_; }

  // Each returns null if `name` is not declared.
  const Func* FindFunction(const String& name) const;
  const Class* FindClass(const String& name) const;
  const Constant* FindConstant(const String& name) const;
  const TypeAlias* FindAlias(const String& name) const;
  // Null unless `func` is a native of some version's library.
  static const NativeFunc* FindNative(const Func& func);

 private:
  explicit Library(const Semantics& semantics);

  void DeclareRows(HhvmVersion version);
  void IndexNames();

  Unit unit_;
  std::vector<NativeFunc> natives_;
  NameMap<const Func*> functions_;
  NameMap<const Class*> classes_;
  NameMap<const Constant*, NameCase::kSignificant> constants_;
  NameMap<const TypeAlias*> aliases_;
};

}  // namespace hhfuzz
