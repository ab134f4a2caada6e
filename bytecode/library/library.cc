#include "bytecode/library/library.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/formats.h"
#include "bytecode/library/per_version.h"
#include "bytecode/library/signature.h"

namespace hhfuzz {

#define HH_TABLE(name) absl::Span<const NativeDecl> name();
#include "bytecode/library/tables.def"
#undef HH_TABLE

namespace {

struct Listing {
  absl::string_view name;
  absl::string_view text;
};

std::vector<Listing> SystemListings() {
  return {
#include "system_listings.inc"
  };
}

std::vector<absl::Span<const NativeDecl>> GetTables() {
  return {
#define HH_TABLE(name) name(),
#include "bytecode/library/tables.def"
#undef HH_TABLE
  };
}

// The library is part of the binary, so an error in it is a bug and not invalid input.
[[noreturn]] void AbortOnLibraryError(absl::string_view cause) {
  std::fputs(absl::StrCat("hhfuzz: broken library: ", cause, "\n").c_str(), stderr);
  std::abort();
}

template <typename T, NameCase kCase>
void Index(const Pool& pool, std::vector<T>& declarations, NameMap<const T*, kCase>& map) {
  for (T& declaration : declarations) {
    declaration.attrs.set(Attr::kBuiltin);
    const T*& entry = map[pool.string(declaration.name)];
    if (entry != nullptr)
      AbortOnLibraryError(absl::StrCat(pool.text(declaration.name), " is declared twice"));
    entry = &declaration;
  }
}

template <typename T, NameCase kCase>
const T* Lookup(const NameMap<const T*, kCase>& map, const String& name) {
  const T* const* entry = map.Find(name);
  return entry != nullptr ? *entry : nullptr;
}

// Copies each trait into the classes that use it, so that no one need link a library trait.
void FlattenTraits(std::vector<Class>& classes) {
  const auto append = [](const auto& from, auto& to) { to.append_range(from); };
  for (Class& cls : classes) {
    for (const StringId name : std::exchange(cls.traits, {})) {
      const auto trait =
          std::ranges::find_if(classes, [name](const Class& other) { return other.name == name; });
      if (trait == classes.end()) AbortOnLibraryError("a class uses an unknown trait");
      append(trait->interfaces, cls.interfaces);
      append(trait->properties, cls.properties);
      append(trait->methods, cls.methods);
    }
  }
}

void AddAbstractBody(Pool& pool, absl::string_view class_name, Func& method) {
  const std::string message =
      absl::StrCat("Cannot call abstract method ", class_name, "::", pool.text(method.name), "()");
  method.code = {Instr(Op::kString).set_name(pool.Intern(message)),
                 Instr(Op::kFatal).set_subop(FatalOp::kRuntimeOmitFrame)};
}

// The parsed listings and rows of all versions.
class Sources {
 public:
  struct Row {
    const NativeDecl* decl;
    NativeSignature signature;
    size_t first_abstract_method;  // Into abstract_methods: one for each class of the signature.
  };

  static const Sources& Get() {
    static const auto* const sources = new Sources;
    return *sources;
  }

  Program program{.pool = std::make_shared<Pool>()};
  std::vector<VersionRange> unit_versions;
  std::vector<Row> rows;
  std::vector<Func> abstract_methods;
  StringId path = program.pool->Intern("/:systemlib.php");

 private:
  Sources() {
    for (const Listing& listing : SystemListings()) ReadUnit(listing);
    for (const absl::Span<const NativeDecl> table : GetTables()) {
      for (const NativeDecl& row : table) ParseRow(row);
    }
  }

  // A listing whose second line is "# versions: RANGE" belongs to those versions only.
  void ReadUnit(const Listing& listing) {
    const absl::Status status = ReadListing(listing.name, listing.text, Dialect::k2024, program);
    if (!status.ok()) AbortOnLibraryError(status.message());
    std::optional<VersionRange> versions = kAllVersions;
    absl::string_view line = listing.text.substr(listing.text.find('\n') + 1);
    if (absl::ConsumePrefix(&line, "# versions: ")) {
      versions = ParseVersionRange(line.substr(0, line.find('\n')));
    }
    if (!versions) AbortOnLibraryError(absl::StrCat("invalid versions in ", listing.name));
    unit_versions.resize(program.units.size(), *versions);
  }

  void ParseRow(const NativeDecl& row) {
    absl::StatusOr<NativeSignature> signature = ParseSignature(row.signature, *program.pool);
    if (!signature.ok()) AbortOnLibraryError(signature.status().message());
    const size_t first_abstract_method = abstract_methods.size();
    if (signature->func.attrs.has(Attr::kAbstract)) {
      for (const std::string& name : signature->classes) {
        AddAbstractBody(*program.pool, name, abstract_methods.emplace_back(signature->func));
      }
    }
    rows.push_back({&row, *std::move(signature), first_abstract_method});
  }
};

// A class that an earlier listing declares gains the members of `cls`.
void AddOrExtendClass(const Class& cls, std::vector<Class>& classes) {
  const auto existing = std::ranges::find(classes, cls.name, &Class::name);
  if (existing == classes.end()) return classes.push_back(cls);
  existing->interfaces.append_range(cls.interfaces);
  existing->traits.append_range(cls.traits);
  existing->constants.append_range(cls.constants);
  existing->methods.append_range(cls.methods);
}

Unit MergeListings(HhvmVersion version) {
  const Sources& sources = Sources::Get();
  Unit merged{.path = sources.path};
  for (size_t i = 0; i < sources.unit_versions.size(); ++i) {
    if (!sources.unit_versions[i].contains(version)) continue;
    const Unit& unit = sources.program.units[i];
    merged.functions.append_range(unit.functions);
    merged.constants.append_range(unit.constants);
    merged.aliases.append_range(unit.aliases);
    for (const Class& cls : unit.classes) AddOrExtendClass(cls, merged.classes);
  }
  FlattenTraits(merged.classes);
  return merged;
}

// A native's NativeImpl carries its library's version and its index among that library's natives,
// so that finding it needs no search. In a program the immediate is zero.
constexpr uint32_t kVersionCount = static_cast<uint32_t>(kAllVersions.last) + 1;

uint32_t GetNativeId(const Func& func) {
  const bool is_native = func.code.size() == 1 && func.code[0].op() == Op::kNativeImpl;
  return is_native ? func.code[0].count() : ~uint32_t{0};
}

}  // namespace

NameCase GetFunctionNameCase(const Semantics& semantics) {
  return semantics.function_names_are_case_sensitive ? NameCase::kSignificant : NameCase::kIgnored;
}

const Library& Library::Get(const Semantics& semantics) {
  return GetOrCreateForVersion<Library>(
      semantics, [](const Semantics& of_version) { return new Library(of_version); });
}

const Pool& Library::pool() { return *Sources::Get().program.pool; }

Library::Library(const Semantics& semantics) : unit_(MergeListings(semantics.version)) {
  functions_.Clear(GetFunctionNameCase(semantics));
  DeclareRows(semantics.version);
  IndexNames();
}

void Library::DeclareRows(HhvmVersion version) {
  const Sources& sources = Sources::Get();
  NameMap<Class*> classes;
  for (Class& cls : unit_.classes) classes[pool().string(cls.name)] = &cls;

  unit_.functions.reserve(unit_.functions.size() + sources.rows.size());
  for (const Sources::Row& row : sources.rows) {
    const NativeSignature& signature = row.signature;
    if (!signature.versions.contains(version)) continue;
    const auto add_native = [&](std::vector<Func>& funcs) {
      const size_t id = natives_.size() * kVersionCount + static_cast<size_t>(version);
      funcs.emplace_back(signature.func).code = {
          Instr(Op::kNativeImpl).set_count(static_cast<uint32_t>(id))};
      natives_.push_back({row.decl, nullptr, nullptr, signature.defaults, signature.is_hack});
    };
    if (signature.classes.empty()) add_native(unit_.functions);
    for (size_t i = 0; i < signature.classes.size(); ++i) {
      Class* const* cls = classes.Find(signature.classes[i]);
      if (cls == nullptr) {
        AbortOnLibraryError(
            absl::StrCat("no class ", signature.classes[i], " for ", row.decl->signature));
      }
      if (signature.func.attrs.has(Attr::kAbstract)) {
        (*cls)->methods.push_back(sources.abstract_methods[row.first_abstract_method + i]);
      } else {
        add_native((*cls)->methods);
      }
    }
  }
}

// Runs last, when no declaration will move again.
void Library::IndexNames() {
  Index(pool(), unit_.functions, functions_);
  Index(pool(), unit_.classes, classes_);
  Index(pool(), unit_.constants, constants_);
  Index(pool(), unit_.aliases, aliases_);
  const auto index_funcs = [this](const Class* cls, std::vector<Func>& funcs) {
    for (Func& func : funcs) {
      func.attrs.set(Attr::kBuiltin).set(Attr::kDynCallable);
      if (const size_t index = GetNativeId(func) / kVersionCount; index < natives_.size()) {
        natives_[index].cls = cls;
        natives_[index].func = &func;
      }
    }
  };
  index_funcs(nullptr, unit_.functions);
  for (Class& cls : unit_.classes) {
    cls.attrs.set(Attr::kDynConstructible);
    index_funcs(&cls, cls.methods);
  }
}

const Func* Library::FindFunction(const String& name) const { return Lookup(functions_, name); }
const Class* Library::FindClass(const String& name) const { return Lookup(classes_, name); }
const Constant* Library::FindConstant(const String& name) const { return Lookup(constants_, name); }
const TypeAlias* Library::FindAlias(const String& name) const { return Lookup(aliases_, name); }

const NativeFunc* Library::FindNative(const Func& func) {
  const uint32_t id = GetNativeId(func);
  if (id == ~uint32_t{0}) return nullptr;
  const auto& natives = Get(GetSemantics(static_cast<HhvmVersion>(id % kVersionCount))).natives_;
  const size_t index = id / kVersionCount;
  return index < natives.size() && natives[index].func == &func ? &natives[index] : nullptr;
}

}  // namespace hhfuzz
