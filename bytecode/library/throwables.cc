// The native methods of Exception and Error. The rest are in system/throwables.hhas.

#include <array>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/conversions.h"

namespace hhfuzz {
namespace {

constexpr size_t kTraceSlot = 5;
constexpr size_t kPreviousSlot = 6;

Value PrependTrace(Host& host, const NativeCall& call) {
  HH_TRY(trace, ToArray(host, call.args[0], Kind::kVec));
  Value& slot = call.self->slots()[kTraceSlot];
  HH_DO(host.Charge(slot.as_array().size()));
  for (const Value& frame : slot.as_array().elements()) Array::Append(host.heap(), trace, frame);
  slot = trace;
  return Value::Null();
}

bool AppendText(Host& host, const Value& value, std::string& text) {
  HH_DO(!value.failed());
  HH_TRY(string, ToString(host, value));
  HH_DO(host.Reserve(text.size() + string.as_string().size()));
  absl::StrAppend(&text, string.as_string().view());
  return true;
}

bool AppendFrame(Host& host, const Array& frame, std::string& text) {
  const auto has = [&](absl::string_view name) {
    const Value* field = frame.kind == Kind::kVec ? nullptr : frame.Find(name);
    return field != nullptr && !field->is_null();
  };
  const auto append = [&](absl::string_view name, absl::string_view suffix) {
    if (has(name) && !AppendText(host, *frame.Find(name), text)) return false;
    absl::StrAppend(&text, suffix);
    return true;
  };
  HH_DO(append("file", "(") && append("line", "): "));
  if (has("class")) HH_DO(append("class", "") && append("type", ""));
  return append("function", has("function") ? "()\n" : "<unknown>()\n");
}

Value GetTraceAsString(Host& host, const NativeCall& call) {
  std::string text;
  int depth = 0;
  HH_DO(ForEachElement(host, call.self->slots()[kTraceSlot],
                       [&](const Value& /*key*/, const Value& frame) -> Result<bool> {
                         if (!frame.is_array()) return true;
                         absl::StrAppend(&text, "#", depth++, " ");
                         HH_DO(AppendFrame(host, frame.as_array(), text));
                         return true;
                       }));
  absl::StrAppend(&text, "#", depth, " {main}");
  return host.NewString(text);
}

using MessageOf = absl::FunctionRef<Value(const Value& throwable)>;

bool AppendThrowable(Host& host, const Value& throwable, MessageOf message_of, std::string& text) {
  const auto append = [&](absl::string_view prefix, absl::string_view getter) {
    absl::StrAppend(&text, prefix);
    return AppendText(host, Invoke(host, throwable, getter), text);
  };
  const absl::string_view name =
      absl::StripPrefix(throwable.as_object().cls().name->view(), "__SystemLib\\");
  const bool is_error = IsInstance(throwable, "Error");
  absl::StrAppend(&text, is_error ? "" : "exception '", name, is_error ? ": " : "' with message '");
  return AppendText(host, message_of(throwable), text) &&
         append(is_error ? " in " : "' in ", "getFile") && append(":", "getLine") &&
         append("\nStack trace:\n", "getTraceAsString");
}

// The chain of causes, oldest first. It may be a cycle.
Value DescribeChain(Host& host, const Value& newest, MessageOf message_of) {
  std::vector<Value> chain;
  absl::flat_hash_set<const Object*> seen;
  for (Value link = newest; link.is_object() && seen.insert(&link.as_object()).second;
       link = link.as_object().slots()[kPreviousSlot]) {
    HH_DO(host.Charge(1));
    chain.push_back(link);
  }
  std::string text;
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
    if (link != chain.rbegin()) text += "\n\nNext ";
    HH_DO(AppendThrowable(host, *link, message_of, text));
  }
  return host.NewString(text);
}

Value Describe(Host& host, const NativeCall& call) {
  return DescribeChain(host, Self(call),
                       [&](const Value& link) { return Invoke(host, link, "getMessage"); });
}

// Names an exception from getMessage() in place of the message.
Value DescribeCatching(Host& host, const NativeCall& call) {
  return DescribeChain(host, Self(call), [&](const Value& link) {
    return Invoke(host, link, "86getMessageCatching");
  });
}

// Calls no getMessage() that might have effects. The misspelling is HHVM's.
Value DescribePurely(Host& host, const NativeCall& call) {
  constexpr absl::string_view kPure = "IExceptionWithPureGetMessage";
  return DescribeChain(host, call.args[0], [&](const Value& link) {
    if (IsInstance(link, kPure)) return Invoke(host, link, "getMessage");
    if (!call.args[1].is_null()) return host.Call(call.args[1], {link});
    return host.NewString(absl::StrCat("Message ommitted because ",
                                       link.as_object().cls().name->view(), " does not implement ",
                                       kPure));
  });
}

Value CastToString(Host& host, const NativeCall& call) {
  HH_TRY(text, Invoke(host, Self(call), "toString"));
  if (text.is_string()) return text;
  return host.Fatal(absl::StrCat("Value returned from method Exception::__toString() must be of ",
                                 "type string, ", DescribeType(text), " given"));
}

Value RefuseClone(Host& host, const NativeCall& call) {
  HH_DO(host.Raise(Severity::kUserError,
                   absl::StrCat("Trying to clone an uncloneable object of class ",
                                call.self->cls().name->view())));
  return Value::Null();
}

using enum Effects;
constexpr auto kThrowableRows = std::to_array<NativeDecl>({
    {"hack final {Exception,Error}::getPrevious()[]: ?Throwable", kAny, GetSlot<kPreviousSlot>},
    {"hack final {Exception,Error}::setPrevious(Throwable $previous)[write_props]: void", kAny,
     SetSlot<kPreviousSlot>},
    {"hack final {Exception,Error}::getTrace()[]: vec", kAny, GetSlot<kTraceSlot>},
    {"hack final protected {Exception,Error}::__prependTrace(HH\\Container $trace)[write_props]",
     kAny, PrependTrace},
    {"hack final {Exception,Error}::getTraceAsString()[]: string", kAny, GetTraceAsString},
    {"hack {Exception,Error}::__toString(): string", kAny, CastToString},
    {"..4.165 hack {Exception,Error}::toString(): string", kAny, Describe},
    {"2024.. hack {Exception,Error}::toString(): string", kAny, DescribeCatching},
    {"hack static Exception::toStringPure(Exception $e, $fallback = null)[]: string", kAny,
     DescribePurely},
    {"hack private {Exception,Error}::__clone(): void", kAny, RefuseClone},
});

}  // namespace

absl::Span<const NativeDecl> ThrowableRows() { return kThrowableRows; }

}  // namespace hhfuzz
