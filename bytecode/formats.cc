#include "bytecode/formats.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/binary/decoder.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/dialects/extended_hints.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/ir/program_limits.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/source_map.h"
#include "bytecode/text/reader.h"
#include "bytecode/text/spellings.h"
#include "bytecode/verifier/verifier.h"

namespace hhfuzz {
namespace {

struct FileView {
  absl::string_view name;
  absl::string_view bytes;
};

FileView MakeFileView(absl::string_view name, absl::string_view bytes) {
  return {name, absl::StripPrefix(bytes, "\xef\xbb\xbf")};
}

// A binary program counts as one long line.
absl::Status Locate(const FileView& file, const ReadError& error) {
  const absl::string_view before = file.bytes.substr(0, error.offset);
  size_t line = 1;
  size_t column = before.size() + 1;
  if (!IsBinaryProgram(file.bytes)) {
    line += static_cast<size_t>(std::ranges::count(before, '\n'));
    column -= before.rfind('\n') + 1;
  }
  // A cause may quote names from the file, which can contain arbitrary bytes.
  constexpr size_t kLongestCause = 500;
  std::string cause = error.cause.substr(0, kLongestCause);
  std::ranges::replace_if(cause, absl::ascii_iscntrl, '?');
  return absl::InvalidArgumentError(absl::StrCat(file.name, ":", line, ":", column, ": ", cause));
}

ReadError TooLarge() {
  return {0, absl::StrCat("the file is larger than the limit of ", kMaxFileBytes >> 20, " MiB")};
}

// Suggests both old dialects, starting with the one in which the reader consumes more of `file`.
std::string SuggestOldDialect(const FileView& file) {
  const auto progress = [&file](Dialect dialect) {
    Program program = Program::New();
    std::vector<UnitSource> sources;
    const auto error = text::ReadUnits(file.name, file.bytes, {dialect}, program, sources);
    return error ? error->offset : file.bytes.size();
  };
  return progress(Dialect::k2014) > progress(Dialect::k2017)
             ? "; for this older text, add --from 2014 (or --from 2017)"
             : "; for this older text, add --from 2017 (or --from 2014)";
}

// How a file is to be read.
struct FileFormat {
  text::Syntax syntax;
  // Null if the file takes the program's. A binary program names its own.
  const Semantics* semantics = nullptr;
  // False if the listing fits several syntaxes or semantics, as one with no functions may.
  bool is_certain = true;
};

const Semantics* GetDefaultSemantics(text::Syntax syntax) {
  if (syntax.dialect == Dialect::kHhfuzz) return nullptr;
  if (syntax.dialect == Dialect::k2026) return &kSemantics2026;
  return syntax.has_assembler_declarations ? &kSemantics2024 : &kSemantics4165;
}

FileFormat DetectFormat(absl::string_view listing, std::optional<Dialect> dialect, Pool& pool) {
  if (dialect && dialect != Dialect::k2024 && dialect != Dialect::k2026) return {{*dialect}};
  const text::SyntaxEvidence evidence = text::FindSyntaxEvidence(listing, pool);
  const bool is_assembler = evidence.has_assembler_declarations.value_or(false);
  if (dialect) {
    return {
        .syntax = {*dialect, is_assembler},
        .is_certain = dialect == Dialect::k2026 || evidence.has_assembler_declarations.has_value()};
  }
  const bool is_2026 =
      evidence.has_2026_instructions.value_or(is_assembler || evidence.has_recent_directive);
  const Dialect older = is_assembler ? Dialect::k2024 : Dialect::k4165;
  return {.syntax = {is_2026 ? Dialect::k2026 : older, is_assembler},
          .is_certain = evidence.has_2026_instructions.has_value()};
}

std::optional<ReadError> IdentifyFormat(const FileView& file, std::optional<Dialect> dialect,
                                        Pool& pool, FileFormat& format) {
  if (file.bytes.size() > kMaxFileBytes) return TooLarge();
  if (IsBinaryProgram(file.bytes)) return std::nullopt;
  if (auto error = text::DetectNonListingFile(file.bytes)) return error;
  if (!dialect) {
    if (auto error = text::ReadDialectMarker(file.bytes, dialect)) return error;
  }
  format = DetectFormat(file.bytes, dialect, pool);
  if (auto error = text::ReadSemanticsMarker(file.bytes, format.semantics)) return error;
  if (format.semantics != nullptr) {
    format.is_certain = true;
  } else {
    format.semantics = GetDefaultSemantics(format.syntax);
  }
  return std::nullopt;
}

// A file that could be in several formats is in that of the others, if they are newer than 4.165.
void ResolveUncertainFormats(absl::Span<FileFormat> formats) {
  const auto* model = std::ranges::find_if(formats, [](const FileFormat& format) {
    return format.is_certain &&
           (format.syntax.dialect == Dialect::k2026 || format.syntax.has_assembler_declarations);
  });
  if (model == formats.end()) return;
  for (FileFormat& format : formats) {
    if (format.is_certain) continue;
    format.syntax.dialect = model->syntax.dialect;
    format.syntax.has_assembler_declarations |= model->syntax.dialect == Dialect::k2024;
    format.semantics = model->semantics;
  }
}

ReadError MakeSemanticsConflictError(const Semantics& found, const Semantics& expected) {
  return {0, absl::StrCat("this file has the semantics of HHVM ", GetVersionName(found.version),
                          ", but the units before it have those of ",
                          GetVersionName(expected.version), "; to override them, start it with '",
                          text::kSemanticsMarker, GetVersionName(expected.version), "'")};
}

std::optional<ReadError> ReadUnits(const FileView& file, const FileFormat& format, Program& program,
                                   std::vector<UnitSource>& sources) {
  if (IsBinaryProgram(file.bytes)) return binary::DecodeUnits(file.bytes, program, sources);
  if (format.semantics != nullptr && format.semantics != program.semantics) {
    if (!program.units.empty()) {
      return MakeSemanticsConflictError(*format.semantics, *program.semantics);
    }
    const bool is_unmarked_2024 =
        format.syntax.dialect == Dialect::k2024 && format.semantics == &kSemantics4165;
    if (!is_unmarked_2024) program.SetSemantics(*format.semantics);
  }
  if (auto error = text::ReadOptionMarkers(file.bytes, program.options)) return error;
  const size_t first_unit = program.units.size();
  auto error = text::ReadUnits(file.name, file.bytes, format.syntax, program, sources);
  if (format.syntax.dialect == Dialect::k2026 && !program.semantics->all_hints_are_extended) {
    text::DeriveExtendedHintFlags(absl::MakeSpan(program.units).subspan(first_unit));
  }
  if (error && format.syntax.dialect == Dialect::k4165 && text::HasOldDialectSyntax(file.bytes)) {
    error->cause += SuggestOldDialect(file);
  }
  return error;
}

absl::Status ReadFiles(absl::Span<const FileView> files, std::optional<Dialect> dialect,
                       Program& program, std::vector<UnitSource>& sources) {
  std::vector<FileFormat> formats(files.size());
  for (size_t index = 0; index < files.size(); ++index) {
    if (const auto error = IdentifyFormat(files[index], dialect, *program.pool, formats[index])) {
      return Locate(files[index], *error);
    }
  }
  ResolveUncertainFormats(absl::MakeSpan(formats));
  for (size_t index = 0; index < files.size(); ++index) {
    const size_t first = sources.size();
    if (const auto error = ReadUnits(files[index], formats[index], program, sources)) {
      return Locate(files[index], *error);
    }
    for (size_t unit = first; unit < sources.size(); ++unit) sources[unit].file = index;
  }
  const auto failure = text::Lower4165(program, absl::MakeSpan(sources));
  return failure ? Locate(files[failure->file], failure->error) : absl::OkStatus();
}

// Returns the offset of the last declaration of `name`, which is the duplicate if there are two.
uint32_t FindDeclarationOffset(const DeclarationOffsets& declarations, StringId name,
                               uint32_t otherwise) {
  const auto found = std::find_if(declarations.rbegin(), declarations.rend(),
                                  [name](const auto& entry) { return entry.first == name; });
  return found != declarations.rend() ? found->second : otherwise;
}

uint32_t FindDeclarationOffset(const VerifyError& error, const UnitSource& unit) {
  const FuncSource* func = nullptr;
  if (error.cls != nullptr) {
    const ClassSource& cls = unit.classes[error.cls - error.unit->classes.data()];
    if (error.func == nullptr)
      return FindDeclarationOffset(cls.declarations, error.declaration, cls.offset);
    func = &cls.methods[error.func - error.cls->methods.data()];
  } else {
    if (error.func == nullptr)
      return FindDeclarationOffset(unit.declarations, error.declaration, unit.offset);
    func = &unit.functions[error.func - error.unit->functions.data()];
  }
  return error.instr < func->instrs.size() ? func->instrs[error.instr] : func->offset;
}

absl::StatusOr<Program> Load(absl::Span<const FileView> files, std::optional<Dialect> dialect) {
  if (files.empty()) return absl::InvalidArgumentError("no file to read");
  Program program = Program::New();
  std::vector<UnitSource> sources;
  if (absl::Status status = ReadFiles(files, dialect, program, sources); !status.ok()) {
    return status;
  }
  const std::optional<VerifyError> error = Verify(program);
  if (!error) return program;
  std::string cause = absl::StrCat(error->message, " [", error->rule, "]");
  if (error->unit == nullptr) return Locate(files.front(), {0, std::move(cause)});
  const UnitSource& unit = sources[error->unit - program.units.data()];
  return Locate(files[unit.file], {FindDeclarationOffset(*error, unit), std::move(cause)});
}

}  // namespace

absl::StatusOr<SourceFile> ReadSourceFile(const std::string& path) {
  const bool is_input = path == "-";
  SourceFile file{.name = is_input ? "<stdin>" : path};
  const auto failure = [&file] {
    const char* reason = errno == EISDIR ? "it is a directory" : std::strerror(errno);
    return Locate({file.name, {}}, {0, absl::StrCat("cannot read the file: ", reason)});
  };
  const auto close = [](std::FILE* opened) { std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> owned(
      is_input ? nullptr : std::fopen(path.c_str(), "rb"), close);
  std::FILE* stream = is_input ? stdin : owned.get();
  if (stream == nullptr) return failure();
  std::array<char, 1 << 16> buffer;
  while (const size_t size = std::fread(buffer.data(), 1, buffer.size(), stream)) {
    if (file.bytes.size() + size > kMaxFileBytes) return Locate({file.name, {}}, TooLarge());
    file.bytes.append(buffer.data(), size);
  }
  if (std::ferror(stream) != 0) return failure();
  return file;
}

absl::StatusOr<Program> LoadProgram(absl::Span<const SourceFile> files,
                                    std::optional<Dialect> dialect) {
  std::vector<FileView> views;
  views.reserve(files.size());
  for (const SourceFile& file : files) views.push_back(MakeFileView(file.name, file.bytes));
  return Load(views, dialect);
}

absl::StatusOr<Program> LoadProgram(absl::string_view name, absl::string_view bytes) {
  return Load({MakeFileView(name, bytes)}, std::nullopt);
}

Dialect DialectOfFile(absl::string_view bytes) {
  if (IsBinaryProgram(bytes)) return Dialect::k2024;
  Pool pool;
  FileFormat format;
  // LoadProgram() reports any error.
  IdentifyFormat(MakeFileView("", bytes), std::nullopt, pool, format);
  return format.syntax.dialect;
}

absl::Status ReadListing(absl::string_view name, absl::string_view text,
                         std::optional<Dialect> dialect, Program& program) {
  std::vector<UnitSource> sources;
  return ReadFiles({MakeFileView(name, text)}, dialect, program, sources);
}

}  // namespace hhfuzz
