#include "evaluator/types/type_structure.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "bytecode/values/conversions.h"

namespace hhfuzz::eval {
namespace {

absl::string_view GetKeyword(TypeKind kind) {
  switch (kind) {
    case TypeKind::kNull:
      return "null";
    case TypeKind::kVoid:
      return "void";
    case TypeKind::kInt:
      return "int";
    case TypeKind::kBool:
      return "bool";
    case TypeKind::kFloat:
      return "float";
    case TypeKind::kString:
      return "string";
    case TypeKind::kResource:
      return "resource";
    case TypeKind::kNum:
      return "num";
    case TypeKind::kArrayKey:
      return "arraykey";
    case TypeKind::kNothing:
      return "nothing";
    case TypeKind::kNoReturn:
      return "noreturn";
    case TypeKind::kMixed:
      return "mixed";
    case TypeKind::kDynamic:
      return "dynamic";
    case TypeKind::kNonNull:
      return "nonnull";
    case TypeKind::kObject:
      return "object";
    case TypeKind::kClassPointer:
      return "HH\\class";
    case TypeKind::kClassOrClassname:
      return "HH\\class_or_classname";
    case TypeKind::kDarray:
      return "HH\\darray";
    case TypeKind::kVarray:
      return "HH\\varray";
    case TypeKind::kVarrayOrDarray:
      return "HH\\varray_or_darray";
    case TypeKind::kDict:
      return "HH\\dict";
    case TypeKind::kVec:
      return "HH\\vec";
    case TypeKind::kKeyset:
      return "HH\\keyset";
    case TypeKind::kVecOrDict:
      return "HH\\vec_or_dict";
    case TypeKind::kAnyArray:
      return "HH\\AnyArray";
    default:
      return "";
  }
}

// Empty for an int key.
absl::string_view GetKeyText(const Array& dict, uint32_t position) {
  const Value key = dict.key_at(position);
  return key.is_string() ? key.as_string().view() : "";
}

class TypeNamePrinter {
 public:
  enum class Detail : uint8_t { kTypes, kAliases, kAliasArguments };

  explicit TypeNamePrinter(Detail detail) : detail_(detail) {}

  std::string Take() { return std::move(out_); }

  void Add(TypeStructure type) {
    // A dict that a program built may be deeper, or share more parts, than any name can show.
    constexpr int kMaxDepth = 256;
    constexpr size_t kMaxSize = size_t{1} << 16;
    if (depth_ > kMaxDepth || ++parts_ > kMaxSize) return;
    ++depth_;
    // The versions whose names show the arguments of aliases have no such field.
    if (type.Has("like") && detail_ != Detail::kAliasArguments) out_ += '~';
    if (type.Has("nullable")) out_ += '?';
    if (type.Has("soft")) out_ += '@';
    if (detail_ != Detail::kTypes) AddAlias(type);
    AddBody(type);
    --depth_;
  }

  void AddList(absl::Span<const Value> types, absl::string_view separator = ", ") {
    for (const Value& type : types) {
      if (&type != types.data()) absl::StrAppend(&out_, separator);
      Add(TypeStructure(type));
    }
  }

 private:
  void AddAlias(TypeStructure type) {
    if (type.Has("opaque")) out_ += "opaque:";
    const absl::string_view field = type.Has("alias") ? "alias" : "case_type";
    if (type.Has(field)) absl::StrAppend(&out_, type.Text(field), ":");
    const Array* arguments = type.FindDict("typevar_types");
    if (arguments == nullptr || detail_ != Detail::kAliasArguments) return;
    out_ += "typevar_types[";
    for (uint32_t at = arguments->first(); at != arguments->end(); at = arguments->next(at)) {
      absl::StrAppend(&out_, at != arguments->first() ? "," : "", GetKeyText(*arguments, at), ":");
      Add(TypeStructure(arguments->value_at(at)));
    }
    out_ += "]:";
  }

  void AddBody(TypeStructure type) {
    switch (type.kind()) {
      case TypeKind::kTuple:
        return AddTuple(type);
      case TypeKind::kUnion:
        return AddList(type.List("union_types"), " | ");
      case TypeKind::kRecursiveUnion:
        return absl::StrAppend(&out_, type.Text("case_type"));
      case TypeKind::kClassPointer:
      case TypeKind::kClassOrClassname:
        return absl::StrAppend(&out_, GetKeyword(type.kind()));
      case TypeKind::kFunction:
        return AddFunction(type);
      case TypeKind::kShape:
        return AddShape(type);
      case TypeKind::kTypeVar:
        return absl::StrAppend(&out_, type.Text("name"));
      case TypeKind::kTypeAccess:
        absl::StrAppend(&out_, type.Text("root_name"));
        for (const Value& name : type.List("access_list")) {
          if (name.is_string()) absl::StrAppend(&out_, "::", name.as_string().view());
        }
        return;
      case TypeKind::kXhp: {
        absl::string_view name = type.Text("classname");
        if (absl::ConsumePrefix(&name, "xhp_")) out_ += ':';
        out_ += absl::StrReplaceAll(name, {{"__", ":"}, {"_", "-"}});
        return;
      }
      case TypeKind::kReified:
        return absl::StrAppend(&out_, "reified ", type.Text("id"));
      default:
        break;
    }
    const absl::string_view keyword = GetKeyword(type.kind());
    absl::StrAppend(&out_, keyword.empty() ? type.Text("classname") : keyword);
    if (type.Has("generic_types")) {
      out_ += '<';
      AddList(type.List("generic_types"));
      out_ += '>';
    }
    if (const Array* refinements = type.FindDict("with_refinements")) AddRefinements(*refinements);
  }

  void AddRefinements(const Array& refinements) {
    out_ += " with { ";
    for (uint32_t at = refinements.first(); at != refinements.end(); at = refinements.next(at)) {
      const TypeStructure member(refinements.value_at(at));
      absl::StrAppend(&out_, at != refinements.first() ? "; " : "",
                      member.Flag("is_ctx") ? "ctx " : "type ", GetKeyText(refinements, at));
      if (member.Has("equals")) {
        out_ += " = ";
        Add(member.Child("equals"));
        continue;
      }
      for (const absl::string_view relation : {"as", "super"}) {
        for (const Value& bound : member.List(relation)) {
          absl::StrAppend(&out_, " ", relation, " ");
          Add(TypeStructure(bound));
        }
      }
    }
    out_ += " }";
  }

  void AddTuple(TypeStructure type) {
    out_ += '(';
    AddList(type.List("elem_types"));
    absl::string_view separator = type.List("elem_types").empty() ? "" : ", ";
    for (const Value& element : type.List("optional_elem_types")) {
      absl::StrAppend(&out_, std::exchange(separator, ", "), "optional ");
      Add(TypeStructure(element));
    }
    if (type.Has("variadic_type")) {
      absl::StrAppend(&out_, separator);
      Add(type.Child("variadic_type"));
      out_ += "...";
    }
    out_ += ')';
  }

  void AddFunction(TypeStructure type) {
    out_ += "(function (";
    AddList(type.List("param_types"));
    if (type.Has("variadic_type")) {
      if (!type.List("param_types").empty()) out_ += ", ";
      Add(type.Child("variadic_type"));
      out_ += "...";
    }
    out_ += "): ";
    Add(type.Child("return_type"));
    out_ += ')';
  }

  void AddShape(TypeStructure type) {
    out_ += "shape(";
    absl::string_view separator;
    for (const Value& element : type.List("splat_elem_types")) {
      const TypeStructure operand(element);
      if (operand.fields() != nullptr && !operand.fields()->empty() &&
          !operand.Has("allows_unknown_fields")) {
        AddShapeFields(operand, separator);
      } else {
        absl::StrAppend(&out_, std::exchange(separator, ", "), "...");
        Add(operand);
      }
    }
    AddShapeFields(type, separator);
    if (type.Has("allows_unknown_fields")) {
      absl::StrAppend(&out_, separator);
      if (type.Has("variadic_type")) Add(type.Child("variadic_type"));
      out_ += "...";
    }
    out_ += ')';
  }

  void AddShapeFields(TypeStructure type, absl::string_view& separator) {
    const Array* fields = type.fields();
    for (uint32_t at = fields ? fields->first() : 0; fields && at != fields->end();
         at = fields->next(at)) {
      const TypeStructure field(fields->value_at(at));
      absl::StrAppend(&out_, separator, field.Has("optional_shape_field") ? "?" : "");
      const Value key = fields->key_at(at);
      if (key.is_int()) {
        absl::StrAppend(&out_, key.as_int(), " => ");
      } else {
        const absl::string_view quote = field.Has("is_cls_cns") ? "" : "'";
        absl::StrAppend(&out_, quote, key.as_string().view(), quote, " => ");
      }
      Add(field.Unwrapped());
      separator = ", ";
    }
  }

  Detail detail_;
  int depth_ = 0;
  size_t parts_ = 0;
  std::string out_;
};

}  // namespace

TypeKind TypeStructure::kind() const {
  const Value* number = Find("kind");
  if (number == nullptr || !number->is_int()) return TypeKind::kInvalid;
  const auto within = [&](TypeKind first, TypeKind last) {
    return number->as_int() >= static_cast<int>(first) &&
           number->as_int() <= static_cast<int>(last);
  };
  const bool is_known = within(TypeKind::kVoid, TypeKind::kFunction) ||
                        within(TypeKind::kTypeVar, TypeKind::kObject) ||
                        within(TypeKind::kUnresolved, TypeKind::kReified);
  return is_known ? static_cast<TypeKind>(number->as_int()) : TypeKind::kInvalid;
}

bool TypeStructure::Flag(absl::string_view field) const {
  const Value* flag = Find(field);
  return flag != nullptr && ToBool(*flag);
}

absl::string_view TypeStructure::Text(absl::string_view field) const {
  const Value* text = Find(field);
  return text != nullptr && IsStringish(*text) ? StringOf(*text).view() : "";
}

absl::Span<const Value> TypeStructure::List(absl::string_view field) const {
  const Value* list = Find(field);
  return list != nullptr && list->is_vec() ? list->as_array().elements()
                                           : absl::Span<const Value>();
}

const Array* TypeStructure::FindDict(absl::string_view field) const {
  const TypeStructure dict = Child(field);
  return dict.exists() ? &dict.value().as_array() : nullptr;
}

void SetField(Machine& m, Value& type, absl::string_view field, Value value) {
  if (type.is_dict()) Array::Set(m.heap(), type, Value::Of(m.Intern(field)), std::move(value));
}

std::string TypeName(TypeStructure type) {
  TypeNamePrinter namer(TypeNamePrinter::Detail::kTypes);
  namer.Add(type);
  return namer.Take();
}

std::string GenericsName(absl::Span<const Value> generics, bool shows_alias_arguments) {
  TypeNamePrinter namer(shows_alias_arguments ? TypeNamePrinter::Detail::kAliasArguments
                                              : TypeNamePrinter::Detail::kAliases);
  namer.AddList(generics);
  std::string list = namer.Take();
  std::erase_if(list, [](char c) { return absl::ascii_isspace(static_cast<unsigned char>(c)); });
  return absl::StrCat("<", list, ">");
}

}  // namespace hhfuzz::eval
