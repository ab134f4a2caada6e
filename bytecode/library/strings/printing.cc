// var_dump, print_r and var_export.

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/library/library.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/keys.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

// The components of a key of Host::Properties().
struct PropertyName {
  absl::string_view name;
  absl::string_view scope;  // Empty if public, "*" if protected, and else the class.
};

PropertyName Unmangle(absl::string_view key) {
  const size_t end = !key.empty() && key.front() == '\0' ? key.find('\0', 1) : key.npos;
  if (end == key.npos) return {key, ""};
  return {key.substr(end + 1), key.substr(1, end - 1)};
}

std::string FullName(const FuncRef& func) {
  if (func.cls == nullptr) return std::string(func.name->view());
  return absl::StrCat(func.cls->name->view(), "::", func.name->view());
}

bool IsSet(const ClassRef* cls) {
  return cls != nullptr && cls->collection && IsSetType(*cls->collection);
}

// The traversal that the three formats share. It charges the budget, and truncates cycles.
class Printer {
 public:
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;

  bool Print(const Value& value) {
    const size_t before = out_.size();
    if (value.is_array() || value.is_object()) return PrintNested(value);
    HH_DO(PrintLeaf(value));
    return host_.ChargeBytes(out_.size() - before);
  }
  const std::string& text() const { return out_; }

 protected:
  // A value is truncated at its `repeat_limit`th occurrence on the path from the root.
  Printer(Host& host, int repeat_limit) : host_(host), repeat_limit_(repeat_limit) {}
  ~Printer() = default;

  virtual bool PrintLeaf(const Value& value) = 0;
  // `cls` is null for an array. For an object, `entries` are its properties or elements.
  virtual bool PrintEntries(const ClassRef* cls, const Value& entries) = 0;
  virtual bool PrintRecursion() = 0;

  // Returns a dict.
  virtual Value PropertiesToShow(Object& object) {
    HH_TRY(has_debug_info, host_.HasMethod(object.cls(), "__debugInfo"));
    if (!*has_debug_info) return host_.Properties(object);
    HH_TRY(shown, host_.CallMethod(object, "__debugInfo", {}));
    if (shown.is_null()) return Array::New(host_.heap(), Kind::kDict);
    if (!shown.is_array()) return host_.Fatal("__debugInfo() must return an array");
    return ToArray(host_, shown, Kind::kDict);
  }

  // Calls `print(key, element)` on each entry, indented by `extra_indent` more columns.
  template <typename PrintEntry>
  bool ForEachEntry(const Value& entries, size_t extra_indent, PrintEntry print) {
    const Array& array = entries.as_array();
    indent_ += extra_indent;
    for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
      HH_DO(host_.Charge(1) && host_.Reserve(out_.size()));
      HH_DO(print(array.key_at(at), array.value_at(at)));
    }
    indent_ -= extra_indent;
    return true;
  }

  // A method pointer or a reified pointer, for var_dump and print_r, up to its closing brace.
  bool PrintPointerParts(const Value& value, size_t extra_indent, absl::string_view arrow) {
    const bool reified = value.kind() != Kind::kClsMeth;
    const Value& pointer = reified ? value.as_object().slots()[Object::kPointerSlot] : value;
    if (pointer.kind() == Kind::kFunc) {
      Put("reifiedFunction{\n");
      indent_ += extra_indent;
      Line("function(", FullName(pointer.as_func()), ")\n");
    } else {
      Put(reified ? "reifiedClassMeth{\n" : "classMeth{\n");
      indent_ += extra_indent;
      Line("class(", pointer.as_cls_meth().cls->name->view(), ")\n");
      Line("function(", pointer.as_cls_meth().method->name->view(), ")\n");
    }
    if (reified) {
      Line("[\"reified_generics\"]", arrow);
      HH_DO(Print(value.as_object().slots()[Object::kGenericsSlot]));
    }
    indent_ -= extra_indent;
    Line("}");
    return true;
  }

  // Prints the kinds that all three formats print identically. Returns false for any other kind.
  bool PutIfNumberOrLabel(const Value& value) {
    if (value.is_int()) Put(value.as_int());
    if (value.is_double()) AppendDouble(out_, value.as_double());
    const bool is_label = value.kind() == Kind::kEnumClassLabel;
    if (is_label) Put("enum class label (#", value.as_string().view(), ")");
    return IsNumber(value) || is_label;
  }

  template <typename... Parts>
  void Put(const Parts&... parts) {
    absl::StrAppend(&out_, parts...);
  }
  template <typename... Parts>
  void Line(const Parts&... parts) {
    out_.append(indent_, ' ');
    if constexpr (sizeof...(parts) != 0) Put(parts...);
  }

  Host& host() { return host_; }
  size_t& indent() { return indent_; }

 private:
  // HHVM counts the occurrences of one allocation. Here identical arrays count as one, so that
  // output does not depend on sharing. Only a cycle through an object causes a repetition.
  int CountEnclosingOccurrences(const Value& value) const {
    const auto last_object = std::find_if(open_.rbegin(), open_.rend(),
                                          [](const Value* open) { return open->is_object(); });
    return static_cast<int>(std::count_if(last_object, open_.rend(), [&value](const Value* open) {
      return Identical(*open, value);
    }));
  }

  bool PrintNested(const Value& value) {
    const Host::Nesting nesting(host_);
    HH_DO(nesting.Check() && host_.ChargeBytes(open_.size() * sizeof(Value)));
    if (CountEnclosingOccurrences(value) + 1 >= repeat_limit_) return PrintRecursion();
    const Value* elements = ContainerElements(value);
    HH_TRY(entries, elements != nullptr ? *elements : PropertiesToShow(value.as_object()));
    open_.push_back(&value);
    HH_DO(PrintEntries(value.is_object() ? &value.as_object().cls() : nullptr, entries));
    open_.pop_back();
    return true;
  }

  Host& host_;
  int repeat_limit_;
  std::string out_;
  size_t indent_ = 0;
  absl::InlinedVector<const Value*, 8> open_;
};

class DumpPrinter final : public Printer {
 public:
  DumpPrinter(Host& host, int repeat_limit) : Printer(host, repeat_limit) {}

 private:
  bool PrintLeaf(const Value& value) override {
    Line();
    if (IsNumber(value)) Put(value.is_int() ? "int(" : "float(");
    if (PutIfNumberOrLabel(value)) {
      if (IsNumber(value)) Put(")");
    } else if (IsStringish(value)) {
      Put("string(", StringOf(value).size(), ") \"", StringOf(value).view(), "\"");
    } else if (value.is_bool()) {
      Put(value.as_bool() ? "bool(true)" : "bool(false)");
    } else if (value.is_null_or_uninit()) {
      Put("NULL");
    } else if (value.kind() == Kind::kFunc) {
      Put("function(", FullName(value.as_func()), ")");
    } else {
      HH_DO(PrintPointerParts(value, 2, "=>\n"));
    }
    Put("\n");
    return true;
  }

  bool PrintEntries(const ClassRef* cls, const Value& entries) override {
    if (cls != nullptr) {
      Line("object(", cls->name->view(), ") ");
    } else {
      Line(ArrayTypeName(entries));
    }
    Put("(", entries.as_array().size(), ") {\n");
    const bool has_keys = cls != nullptr ? !IsSet(cls) : entries.is_dict();
    HH_DO(ForEachEntry(entries, 2, [&](const Value& key, const Value& element) {
      if (has_keys) PrintKey(key, cls != nullptr);
      return Print(element);
    }));
    Line("}\n");
    return true;
  }

  void PrintKey(const Value& key, bool of_object) {
    if (key.is_int()) return Line("[", key.as_int(), "]=>\n");
    const absl::string_view text = key.as_string().view();
    const auto [name, scope] = of_object ? Unmangle(text) : PropertyName{text, ""};
    Line("[\"", name, "\"");
    if (scope == "*") {
      Put(":protected");
    } else if (!scope.empty()) {
      Put(":\"", scope, "\":private");
    }
    Put("]=>\n");
  }

  bool PrintRecursion() override {
    Line("*RECURSION*\n");
    return true;
  }
};

class ReadablePrinter final : public Printer {
 public:
  explicit ReadablePrinter(Host& host) : Printer(host, 3) {}

 private:
  bool PrintLeaf(const Value& value) override {
    if (PutIfNumberOrLabel(value) || value.is_null_or_uninit()) return true;
    if (value.is_string()) {
      Put(value.as_string().view());
    } else if (value.is_bool()) {
      Put(value.as_bool() ? "1" : "");
    } else if (IsClassPointer(value)) {
      Put("class(", StringOf(value).view(), ")");
    } else if (value.kind() == Kind::kFunc) {
      Put("function(", FullName(value.as_func()), ")");
    } else {
      HH_DO(PrintPointerParts(value, 4, " => "));
      if (value.kind() != Kind::kClsMeth) Put("\n");
    }
    return true;
  }

  bool PrintEntries(const ClassRef* cls, const Value& entries) override {
    if (cls != nullptr) {
      Put(cls->name->view(), " Object\n");
    } else {
      Put(entries.as_array().has_legacy_mark() ? "Array" : InternalTypeName(entries), "\n");
    }
    const size_t shift = indent() > 0 ? 4 : 0;
    indent() += shift;
    Line("(\n");
    HH_DO(ForEachEntry(entries, 4, [&](const Value& key, const Value& element) -> bool {
      Line();
      if (!entries.is_keyset() && !IsSet(cls)) PrintKey(key, cls != nullptr);
      HH_DO(Print(element));
      Put("\n");
      return true;
    }));
    Line(")\n");
    indent() -= shift;
    return true;
  }

  void PrintKey(const Value& key, bool of_object) {
    if (key.is_int()) return Put("[", key.as_int(), "] => ");
    const absl::string_view text = key.as_string().view();
    const auto [name, scope] = of_object ? Unmangle(text) : PropertyName{text, ""};
    Put("[", name);
    if (scope == "*") {
      Put(":protected");
    } else if (!scope.empty()) {
      Put(":", scope, ":private");
    }
    Put("] => ");
  }

  bool PrintRecursion() override {
    Put("Array\n *RECURSION*");
    return true;
  }
};

class ExportPrinter final : public Printer {
 public:
  explicit ExportPrinter(Host& host) : Printer(host, 3) {}

 private:
  static std::string Quoted(absl::string_view text) {
    const absl::string_view nul("\0", 1);
    return absl::StrCat(
        "'", absl::StrReplaceAll(text, {{"'", "\\'"}, {"\\", "\\\\"}, {nul, R"(' . "\0" . ')"}}),
        "'");
  }

  bool PrintLeaf(const Value& value) override {
    if (PutIfNumberOrLabel(value)) return true;
    if (value.is_string()) {
      Put(Quoted(value.as_string().view()));
    } else if (value.is_bool()) {
      Put(value.as_bool() ? "true" : "false");
    } else if (value.is_null_or_uninit()) {
      Put("NULL");
    } else if (IsClassPointer(value)) {
      Put(StringOf(value).view(), "::class");
    } else if (value.kind() == Kind::kFunc) {
      Put("fun(", Quoted(FullName(value.as_func())), ")");
    } else if (value.kind() == Kind::kClsMeth) {
      const ClsMethRef& pair = value.as_cls_meth();
      Put("class_meth(", Quoted(pair.cls->name->view()), ", ", Quoted(pair.method->name->view()),
          ")");
    } else {
      return host().Throw(
          "InvalidOperationException",
          absl::StrCat("Unable to serialize reified ",
                       value.kind() == Kind::kRFunc ? "function" : "class meth", " pointer"));
    }
    return true;
  }

  Value PropertiesToShow(Object& object) override {
    Value shown = Array::New(host().heap(), Kind::kDict);
    if (object.cls().is_closure) return shown;
    HH_TRY(properties, host().Properties(object));
    HH_DO(ForEachEntry(properties, 0, [&](const Value& key, const Value& element) -> bool {
      HH_TRY(mangled, ToString(host(), key));
      HH_TRY(name, host().NewString(Unmangle(mangled.as_string().view()).name));
      Array::Set(host().heap(), shown, name, element);
      return true;
    }));
    return shown;
  }

  bool PrintEntries(const ClassRef* cls, const Value& entries) override {
    if (cls != nullptr && cls->is_closure) {
      Put(Quoted(cls->name->view()));
      return true;
    }
    if (break_before_nested_) {
      Put("\n");
      Line();
    }
    const bool legacy = entries.as_array().has_legacy_mark();
    const absl::string_view closer = Open(cls, entries);
    const bool has_keys =
        cls != nullptr ? entries.is_dict() && !IsSet(cls) : entries.is_dict() || legacy;
    HH_DO(ForEachEntry(entries, 2, [&](const Value& key, const Value& element) -> bool {
      Line();
      if (has_keys) {
        HH_DO(Print(key));
        Put(" => ");
      }
      break_before_nested_ = has_keys || cls != nullptr;
      HH_DO(Print(element));
      Put(",\n");
      return true;
    }));
    Line(closer);
    return true;
  }

  // Returns the closing bracket.
  absl::string_view Open(const ClassRef* cls, const Value& entries) {
    if (cls != nullptr) {
      Put(cls->name->view(), cls->collection ? " {\n" : "::__set_state(darray[\n");
      return cls->collection ? "}" : "])";
    }
    if (entries.as_array().has_legacy_mark()) {
      Put("array (\n");
      return ")";
    }
    Put(DataTypeName(entries.kind()), " [\n");
    return "]";
  }

  bool PrintRecursion() override {
    return host().Fatal("Nesting level too deep - recursive dependency?");
  }

  bool break_before_nested_ = false;
};

Value VarDump(Host& host, const NativeCall& call) {
  // In HHVM each argument that is no object raises the limit, for itself and for those after it.
  int repeat_limit = 2;
  const auto dump = [&](const Value& value) {
    if (!value.is_object()) ++repeat_limit;
    DumpPrinter printer(host, repeat_limit);
    return printer.Print(value) && host.Write(printer.text());
  };
  HH_DO(dump(call.args[0]));
  for (const Value& value : call.args[1].as_array().elements()) HH_DO(dump(value));
  return Value::Null();
}

// Returns the text if there is no second argument, or if that is true. Else writes it.
template <typename Format>
Value PrintOrReturn(Host& host, const NativeCall& call) {
  Format printer(host);
  HH_DO(printer.Print(call.args[0]));
  if (call.args.size() == 1 || ToBool(call.args[1])) return host.NewString(printer.text());
  HH_DO(host.Write(printer.text()));
  return Value::Bool(true);
}

constexpr NativeDecl kPrintingRows[] = {
    {"var_dump(readonly mixed $arg1, mixed ...$argv): void", Effects::kAny, VarDump},
    {"print_r(mixed $expression, bool $ret = false): mixed", Effects::kAny,
     PrintOrReturn<ReadablePrinter>},
    {"print_r_pure(mixed $expression)[]: mixed", Effects::kAny, PrintOrReturn<ReadablePrinter>},
    {"var_export(mixed $expression, bool $ret = false): mixed", Effects::kAny,
     PrintOrReturn<ExportPrinter>},
    {"var_export_pure(mixed $expression)[]: mixed", Effects::kAny, PrintOrReturn<ExportPrinter>},
};

}  // namespace

absl::Span<const NativeDecl> PrintingRows() { return kPrintingRows; }

}  // namespace hhfuzz
