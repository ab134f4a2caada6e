#include "evaluator/runtime/objects.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/elements.h"
#include "evaluator/runtime/backtrace.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/properties.h"
#include "evaluator/runtime/resumables.h"
#include "evaluator/types/generics.h"

namespace hhfuzz::eval {
namespace {

constexpr absl::string_view kNul("\0", 1);

Failure CannotInstantiate(Machine& m, const LinkedClass& cls) {
  absl::string_view kind = "abstract class";
  if (cls.is_any({Attr::kEnum, Attr::kEnumClass})) kind = "enum";
  if (cls.is(Attr::kTrait)) kind = "trait";
  if (cls.is(Attr::kInterface)) kind = "interface";
  return m.Fatal(absl::StrCat("Cannot instantiate ", kind, " ", cls.name->view()));
}

Value InstantiateSpecial(Machine& m, const LinkedClass& cls) {
  switch (cls.layout) {
    case Layout::kCollection:
      return NewEmptyCollection(m, cls.collection.value_or(CollectionType::kVector));
    case Layout::kGenerator:
      return m.Throw("Exception",
                     absl::StrCat("Class ", cls.name->view(), " may not be directly instantiated"));
    case Layout::kWaitHandle:
      return m.Throw("InvalidOperationException", "Awaitables may not be directly instantiated");
    case Layout::kClosure:
    case Layout::kPlain:
      break;
  }
  return m.Fatal("Can't create a Closure directly");
}

// The copy of a deep-init property's value that one instance gets.
Value CopyCollections(Machine& m, const Value& value) {
  const bool is_collection = value.is_object() && value.as_object().cls().collection.has_value();
  if (!is_collection && !(value.is_counted() && (value.is_vec() || value.is_dict()))) return value;
  const Host::Nesting nesting(m);
  HH_DO(nesting.Check());
  if (is_collection) {
    const Object& collection = value.as_object();
    HH_TRY(elements, CopyCollections(m, collection.slots()[Object::kElementsSlot]));
    return m.NewCollection(*collection.cls().collection, std::move(elements));
  }
  Value copy = value;
  const Array& array = value.as_array();
  HH_DO(m.Charge(array.size()));
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    HH_TRY(element, CopyCollections(m, array.value_at(at)));
    if (element.is_counted() && element.cell() != array.value_at(at).cell()) {
      Array::Set(m.heap(), copy, array.key_at(at), std::move(element));
    }
  }
  return copy;
}

Location GetThrowableLocation(Machine& m) {
  if (m.has_frame() && m.frame->func->is(Attr::kBuiltin) &&
      m.semantics().library_exceptions_skip_hidden_frames) {
    for (const Frame* frame = m.frame; frame->func != nullptr; --frame) {
      if (!frame->func->is(Attr::kBuiltin) && !frame->func->is(Attr::kNoInjection))
        return {frame->func->unit->path, frame->line()};
    }
  }
  return GetCurrentLocation(m);
}

void RecordOrigin(Machine& m, Object& throwable) {
  const Location location = GetThrowableLocation(m);
  ThrowableProperty(throwable, "file") = Value::Of(*location.file);
  ThrowableProperty(throwable, "line") = Value::Int(location.line);
  Value trace = Backtrace(m, m.frame);
  if (m.semantics().single_frame_traces_are_empty && trace.as_array().size() == 1)
    trace = Array::New(m.heap(), Kind::kVec);
  ThrowableProperty(throwable, "trace") = std::move(trace);
}

Value MangledName(Machine& m, const LinkedProperty& property) {
  if (property.is(Attr::kPublic)) return Value::Of(*property.name);
  const absl::string_view owner = property.is(Attr::kPrivate) ? property.cls->name->view() : "*";
  return String::New(m.heap(), absl::StrCat(kNul, owner, kNul, property.name->view()));
}

void AddDynamicProperties(Machine& m, const Object& object, Value& dict) {
  if (object.dynamic_properties().is_uninit()) return;
  const Array& dynamic = object.dynamic_properties().as_array();
  for (uint32_t at = dynamic.first(); at != dynamic.end(); at = dynamic.next(at)) {
    Array::Set(m.heap(), dict, dynamic.key_at(at), dynamic.value_at(at));
  }
}

}  // namespace

Value Allocate(Machine& m, const LinkedClass& cls, uint32_t slot_count) {
  const uint32_t id = m.run.mask_unstable ? 0 : ++m.state.objects_made;
  return Object::New(m.heap(), cls, id, slot_count);
}

Value Instantiate(Machine& m, const LinkedClass& cls) {
  if (cls.is_any(
          {Attr::kAbstract, Attr::kInterface, Attr::kTrait, Attr::kEnum, Attr::kEnumClass})) {
    return CannotInstantiate(m, cls);
  }
  if (cls.layout != Layout::kPlain) return InstantiateSpecial(m, cls);
  HH_DO(InitializeClass(m, cls));
  const uint32_t count = cls.properties.size();
  Value object = Allocate(m, cls, count + (cls.has_memo_slot ? 1 : 0));
  const absl::Span<Value> slots = object.as_object().slots();
  for (uint32_t slot = 0; slot < count; ++slot) slots[slot] = cls.properties[slot].initial;
  if (!cls.property_initializers.empty()) {
    const std::vector<Value>& computed = m.GetState(cls).initial_values;
    for (uint32_t slot = 0; slot < computed.size(); ++slot) {
      const bool is_deep = cls.properties[slot].is(Attr::kDeepInit);
      HH_TRY(initial, is_deep ? CopyCollections(m, computed[slot]) : computed[slot]);
      slots[slot] = std::move(initial);
    }
  }
  if (cls.is_throwable) RecordOrigin(m, object.as_object());
  return object;
}

Value NewEmptyCollection(Machine& m, CollectionType type) {
  const bool is_list = type == CollectionType::kVector || type == CollectionType::kImmVector ||
                       type == CollectionType::kPair;
  Value elements = Array::New(m.heap(), is_list ? Kind::kVec : Kind::kDict);
  while (type == CollectionType::kPair && elements.as_array().size() < 2) {
    Array::Append(m.heap(), elements, Value::Null());
  }
  return m.NewCollection(type, std::move(elements));
}

Value Clone(Machine& m, const Object& original) {
  const LinkedClass& cls = GetLinkedClass(original);
  if (IsAsyncGenerator(original)) return m.Fatal("NativeDataInfoCopy is not implemented yet.");
  if (cls.layout == Layout::kWaitHandle) {
    return m.Fatal(
        absl::StrCat("Trying to clone an uncloneable object of class ", cls.name->view()));
  }
  const absl::Span<const Value> slots = original.slots();
  Value copy = Allocate(m, cls, static_cast<uint32_t>(slots.size()));
  Object& object = copy.as_object();
  const bool has_memo = cls.has_memo_slot && cls.layout == Layout::kPlain;
  std::ranges::copy(slots.first(slots.size() - (has_memo ? 1 : 0)), object.slots().begin());
  object.dynamic_properties() = original.dynamic_properties();
  if (const LinkedFunc* hook = cls.FindMethod(absl::string_view("__clone"))) {
    object.flags |= kUnderConstruction;
    const Value result = Invoke(m, *hook, ContextFor(*hook, object), {});
    Lock(object);
    if (result.failed()) return Failure{};
  }
  return copy;
}

Value MangledProperties(Machine& m, const Object& object) {
  const LinkedClass& cls = GetLinkedClass(object);
  Value dict = Array::New(m.heap(), Kind::kDict, cls.properties.size());
  if (cls.is_closure) return dict;
  if (cls.is_reified) {
    HH_TRY(generics, GetGenerics(m, cls, object));
    // Until the generics are stored, the property has its initial value.
    if (const LinkedProperty* property = cls.properties.Find(kGenericsProperty)) {
      const Value& stored = object.slots()[cls.properties.GetSlotIndex(*property)];
      if (!stored.is_vec() && !stored.is_uninit()) generics = stored;
    }
    Array::Set(m.heap(), dict, Value::Of(m.Intern(kGenericsProperty)), std::move(generics));
  }
  for (const uint32_t slot : cls.print_order) {
    const LinkedProperty& property = cls.properties[slot];
    const Value& value = object.slots()[slot];
    if (value.is_uninit() || property.name->view() == kGenericsProperty) continue;
    // A trace is listed as the kind of array that it was before Hack had vecs and dicts.
    const bool is_trace = cls.is_throwable && property.name->view() == "trace" &&
                          property.cls->super() == nullptr && value.is_array();
    HH_TRY(shown, is_trace ? MarkLegacy(m, value, Value::Bool(true), true) : value);
    Array::Set(m.heap(), dict, MangledName(m, property), std::move(shown));
  }
  AddDynamicProperties(m, object, dict);
  return dict;
}

Value VisibleProperties(Machine& m, const Object& object, const LinkedClass* scope) {
  const LinkedClass& cls = GetLinkedClass(object);
  Value dict = Array::New(m.heap(), Kind::kDict);
  if (cls.is_closure) return dict;
  const auto add = [&](const String& name) -> bool {
    const PropertyLookup found = FindDeclaredProperty(cls, scope, name);
    if (found.property == nullptr || !found.is_accessible) return true;
    const Value& value = object.slots()[found.slot];
    if (!value.is_uninit()) Array::Set(m.heap(), dict, Value::Of(name), value);
    return !value.is_uninit() || !found.property->is(Attr::kLateInit) ||
           ReadBeforeInitialization(m, *found.property);
  };
  // Declared properties come class by class from the object's own, and those of traits last.
  for (const LinkedClass* owner = &cls; owner != nullptr; owner = owner->super()) {
    for (const Property& property : owner->decl->properties) HH_DO(add(m.string(property.name)));
  }
  for (const LinkedProperty& property : cls.properties) HH_DO(add(*property.name));
  AddDynamicProperties(m, object, dict);
  return dict;
}

Value NewClosure(Machine& m, const LinkedClass& cls, absl::Span<Value> captures) {
  const Frame& frame = *m.frame;
  const uint32_t count = cls.properties.size();
  Value closure = Allocate(m, cls, count + ClosureView::kExtraSlots);
  const absl::Span<Value> slots = closure.as_object().slots();
  std::move(captures.begin(), captures.begin() + std::min<size_t>(count, captures.size()),
            slots.begin());
  if (frame.scope != nullptr) {
    const bool keeps_this = frame.self() != nullptr && !cls.methods.front()->is(Attr::kStatic);
    slots[count] = keeps_this ? frame.context() : Value::Class(*frame.late_bound());
    slots[count + 1] = Value::Class(*frame.scope);
  }
  slots[count + 2] = Value::Int(frame.coeffects);
  return closure;
}

}  // namespace hhfuzz::eval
