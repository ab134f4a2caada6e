#pragma once

// For tests of operators and library functions: a Host with no evaluator behind it, and short ways
// to build and show values.

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>

#include "bytecode/ir/pool.h"
#include "bytecode/values/host.h"
#include "bytecode/values/object.h"

namespace hhfuzz {

// Much as Hack writes it: dict["a"=>1.0], Vector{vec[1]}, C{}.
std::string Show(const Value& value);

// Logs every request. Every object has the methods in `methods`, and only dynamic properties.
class FakeHost final : public Host {
 public:
  FakeHost() { set_options(settings); }

  // The log since the last call, and then the result unless it is a failure.
  std::string Report(const Value& result);

  Value Str(absl::string_view text) { return String::New(heap(), text); }
  Value Vec(std::initializer_list<Value> elements) { return Fill(Kind::kVec, elements); }
  Value Keyset(std::initializer_list<Value> keys) { return Fill(Kind::kKeyset, keys); }
  Value Dict(std::initializer_list<std::pair<Value, Value>> entries);
  Value LazyClass(absl::string_view name) { return Value::LazyClass(Name(name)); }
  const String& Name(absl::string_view text) { return pool_.string(pool_.Intern(text)); }
  ClassRef& ClassNamed(absl::string_view name);
  Value Instance(absl::string_view class_name, Value properties);

  Failure Exhaust(Resource resource) override;
  bool Raise(Severity severity, absl::string_view message) override;
  Failure Throw(absl::string_view class_name, absl::string_view message) override;
  Failure Fatal(absl::string_view message) override { return Throw("Fatal", message); }
  bool Write(absl::string_view output) override;
  bool NoteNanIdentity() override { return Write("[NaN identity] "); }
  Value Call(const Value& callable, absl::Span<const Value> arguments) override;
  Result<bool> IsCallable(const Value& value) override { return value.kind() == Kind::kFunc; }
  Result<bool> HasMethod(const ClassRef& cls, absl::string_view name) override;
  Value CallMethod(Object& object, absl::string_view name,
                   absl::Span<const Value> arguments) override;
  Value NewObject(absl::string_view class_name) override { return Instance(class_name, Dict({})); }
  Value NewCollection(CollectionType type, Value elements) override;
  Value Properties(const Object& object) override { return object.dynamic_properties(); }

  RuntimeOptions settings;
  std::map<std::string, std::function<Value()>> methods;

 private:
  Value Fill(Kind kind, std::initializer_list<Value> elements);

  Pool pool_;
  std::map<std::string, ClassRef> classes_;
  std::string log_;
};

inline Value I(int64_t value) { return Value::Int(value); }
inline Value D(double value) { return Value::Double(value); }

}  // namespace hhfuzz
