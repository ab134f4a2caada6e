#include "reports/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"
#include "reports/store/tables.h"
#include "support/files.h"
#include "support/process/worker_pool.h"

namespace hhfuzz {
namespace {

using ::testing::HasSubstr;

FindingOccurrences MakeOccurrences(const std::string& signature, uint64_t count,
                                   uint64_t instructions) {
  return {.example = {.signature = Signature::Parse(signature),
                      .origin = absl::StrCat("count ", count),
                      .program = "listing",
                      .instructions = instructions},
          .count = count};
}

absl::Time At(int64_t seconds) { return absl::FromUnixSeconds(seconds); }

Store OpenAt(const std::string& path) { return Store::Open(path, Store::Access::kWrite).value(); }

// Records that each example of `signature` passes, unless its command is not `command`.
absl::Status RecordFix(Store& store, const std::string& signature,
                       const std::string& command = "") {
  PassingExamples passing = {.signature = Signature::Parse(signature), .is_complete = true};
  const std::vector<StoredExample> examples = store.LoadExamples(passing.signature).value();
  for (const StoredExample& example : examples) {
    if (example.finding.command == command) passing.keys.push_back(example.key);
  }
  return store.RecordPassing({passing});
}

absl::Status RecordFix(Store&& store, const std::string& signature,
                       const std::string& command = "") {
  return RecordFix(store, signature, command);
}

absl::Status Group(Store& store, const std::string& duplicate, const std::string& first) {
  return store.MarkDuplicate(Signature::Parse(duplicate), Signature::Parse(first));
}

// Every row of every table, in order.
std::string Dump(const std::string& path) {
  Database database = Database::Open(path, /*create=*/false).value();
  std::vector<Table> tables = {{"summaries", "*"}};
  tables.insert(tables.end(), std::begin(kAllTables), std::end(kAllTables));
  std::string text;
  for (const Table& table : tables) {
    const std::vector<SqlRow> rows = database.Query(table.Select() + " ORDER BY 1, 2").value();
    for (const SqlRow& row : rows) {
      for (const SqlValue& value : row.values()) {
        if (const auto* number = std::get_if<int64_t>(&value)) absl::StrAppend(&text, *number);
        if (const auto* string = std::get_if<std::string>(&value)) text += *string;
        text += '|';
      }
      text += '\n';
    }
  }
  return text;
}

#define ASSERT_OK(expression) ASSERT_EQ(expression, absl::OkStatus())

class StoreTest : public ::testing::Test {
 protected:
  Store Open() { return OpenAt(path_); }
  std::string PathOf(absl::string_view name) const {
    return absl::StrCat(directory_.path(), "/", name);
  }

  std::string Copy(const std::string& from, absl::string_view name) const {
    // Unlike a copy of the file, this includes what an open store has only in its log.
    EXPECT_TRUE(Database::Open(from, /*create=*/false)->Run("VACUUM INTO ?", {PathOf(name)}).ok());
    return PathOf(name);
  }

  void Execute(const std::string& script) {
    ASSERT_TRUE(Database::Open(path_, /*create=*/true).value().Execute(script).ok());
  }

  void ExpectRefusedAndUntouched(const std::string& cause) {
    const std::string before = ReadSourceFile(path_).value().bytes;
    for (const auto access : {Store::Access::kRead, Store::Access::kWrite}) {
      const std::string message(Store::Open(path_, access).status().message());
      EXPECT_THAT(message, HasSubstr(path_));
      EXPECT_THAT(message, HasSubstr(cause));
    }
    EXPECT_TRUE(ReadSourceFile(path_).value().bytes == before);
  }

  const TemporaryDirectory directory_ = TemporaryDirectory::Create().value();
  const std::string path_ = PathOf("store.db");
};

TEST_F(StoreTest, KeepsEveryPartOfAFinding) {
  const Finding finding = {.signature = Signature::Parse("rule:a:output"),
                           .explanation = "'); DROP TABLE findings; --",
                           .origin = "a.hhas",
                           .program = "listing",
                           .instructions = 3,
                           .settings = {{"f", "g"}, {"r"}, 0},
                           .original = RunRecord{"exited", 2, std::string("\0\xff\n", 3)},
                           .culprit = "a",
                           .symptom = "unset",
                           .blamed_lines = {2, 30},
                           .optimized_program = {"optimized", {4}},
                           .steps = 5,
                           .timeout = absl::Seconds(3),
                           .command = "--engine cat",
                           .build = "address",
                           .sanitizer_report = "overflow"};
  ASSERT_TRUE(Open().Record({{.example = finding, .is_known = true}}, absl::UnixEpoch()).ok());
  const StoredFinding stored = Open().Find(finding.signature.ToString()).value();
  EXPECT_EQ(PrintFinding(stored.example), PrintFinding(finding));
  const auto rest = [](const Finding& f) {
    return std::tie(f.culprit, f.blamed_lines, f.optimized_program.text,
                    f.optimized_program.marked_lines, f.symptom, f.timeout, f.build, f.steps,
                    f.command, f.sanitizer_report);
  };
  EXPECT_EQ(rest(stored.example), rest(finding));
  EXPECT_EQ(NameOf(stored.status), "known");
  EXPECT_EQ(stored.first_seen, "1970-01-01T00:00:00Z");
}

TEST_F(StoreTest, CountsASignatureInOneRowWithItsSmallestExample) {
  Store store = Open();
  FindingOccurrences without_program = MakeOccurrences("a", 16, 0);
  without_program.example.program.clear();
  ASSERT_TRUE(
      store.Record({MakeOccurrences("b", 9, 1), MakeOccurrences("a", 1, 50)}, absl::UnixEpoch())
          .ok());
  ASSERT_TRUE(store
                  .Record({MakeOccurrences("a", 2, 20), MakeOccurrences("a", 4, 20),
                           MakeOccurrences("a", 8, 30), without_program},
                          absl::FromUnixSeconds(1))
                  .ok());
  const std::vector<FindingSummary> findings = store.LoadSummaries().value();
  ASSERT_EQ(findings.size(), 2U);
  const StoredFinding first = store.Find(findings[0].signature.ToString()).value();
  EXPECT_EQ(first.count, 31U);
  EXPECT_EQ(first.example.origin, "count 2");
  EXPECT_LT(first.first_seen, first.last_seen);

  EXPECT_EQ(
      store.Find(Signature::Parse("b").GetId().substr(0, 5)).value().example.signature.ToString(),
      "b");
  EXPECT_THAT(std::string(store.Find("%").status().message()), HasSubstr("no finding"));
}

TEST_F(StoreTest, KeepsTheSmallestReducedProgramBesideTheOriginal) {
  Store store = Open();
  EXPECT_TRUE(absl::IsNotFound(store.RecordReduced(MakeOccurrences("a", 1, 5).example, At(0))));
  ASSERT_OK(store.Record({MakeOccurrences("a", 1, 50)}, At(0)));
  for (const uint64_t size : {9, 5, 7})
    ASSERT_OK(store.RecordReduced(MakeOccurrences("a", 1, size).example, At(1)));
  const StoredFinding found = store.Find("a").value();
  EXPECT_EQ(found.example.instructions, 50U);
  EXPECT_EQ(found.smallest().instructions, 5U);
  EXPECT_EQ(found.count, 1U);
}

TEST_F(StoreTest, FollowsAFindingFromNewToFixedToRegressed) {
  const auto expect = [&](absl::string_view status, uint64_t count, uint64_t size) {
    const StoredFinding found = Open().Find("a").value();
    EXPECT_EQ(NameOf(found.status), status);
    EXPECT_EQ(found.count, count) << status;
    EXPECT_EQ(found.smallest().instructions, size) << status;
  };
  ASSERT_OK(Open().Record({MakeOccurrences("a", 2, 50)}, At(0)));
  ASSERT_OK(Open().RecordReduced(MakeOccurrences("a", 1, 5).example, At(0)));
  expect("new", 2, 5);
  FindingOccurrences listed = MakeOccurrences("a", 0, 50);
  listed.is_known = true;
  ASSERT_OK(Open().Record({listed}, At(1)));
  expect("known", 2, 5);
  ASSERT_OK(RecordFix(Open(), "a"));
  expect("fixed", 2, 5);
  // The old programs pass, so the larger one that fails must replace them.
  listed.count = 1;
  listed.example.instructions = 80;
  ASSERT_OK(Open().Record({listed}, At(2)));
  expect("regressed", 3, 80);
  ASSERT_OK(Open().Reopen(listed.example.signature));
  expect("known", 3, 80);
  ASSERT_OK(RecordFix(Open(), "a"));
  ASSERT_OK(Open().Record({listed}, At(3)));
  expect("regressed", 4, 80);
}

TEST_F(StoreTest, AFindingIsFixedOnlyOnceTheExamplesOfEachBackendPass) {
  FindingOccurrences other_backend = MakeOccurrences("a", 1, 90);
  other_backend.example.command = "--optimizer other";
  ASSERT_OK(Open().Record({MakeOccurrences("a", 1, 5), other_backend}, At(0)));
  ASSERT_OK(RecordFix(Open(), "a"));
  EXPECT_EQ(Open().Find("a").value().status, FindingStatus::kNew);
  EXPECT_EQ(Open().Find("a").value().example.instructions, 90U);
  ASSERT_OK(RecordFix(Open(), "a", "--optimizer other"));
  EXPECT_EQ(Open().Find("a").value().status, FindingStatus::kFixed);
}

TEST_F(StoreTest, EachFindingOfAGroupKeepsItsOwnStatusCountAndExample) {
  Store store = Open();
  FindingOccurrences listed = MakeOccurrences("y", 2, 2);
  listed.is_known = true;
  ASSERT_OK(store.Record({MakeOccurrences("x", 1, 1), listed, MakeOccurrences("z", 4, 3)}, At(0)));
  ASSERT_OK(Group(store, "x", "y"));
  ASSERT_OK(Group(store, "z", "x"));
  ASSERT_OK(Group(store, "y", "z"));
  ASSERT_OK(RecordFix(store, "z"));
  std::vector<std::string> rows;
  const std::vector<FindingSummary> findings = store.LoadSummaries().value();
  for (const FindingSummary& finding : findings) {
    rows.push_back(absl::StrCat(finding.signature.ToString(), " ", NameOf(finding.status), " ",
                                finding.count, " ", finding.instructions, " ",
                                finding.group.ToString()));
  }
  EXPECT_THAT(rows, ::testing::ElementsAre("z fixed 4 3 y", "y known 2 2 y", "x new 1 1 y"));
  EXPECT_THAT(store.Find("x").value().similar,
              ::testing::ElementsAre(Signature::Parse("y"), Signature::Parse("z")));
}

TEST_F(StoreTest, KeepsACampaignAndThinsItsTimeline) {
  Store store = Open();
  CampaignRecord campaign = {.seed = ~uint64_t{0}, .rules = {{"idle", 0}, {"used", 0}}};
  ASSERT_OK(store.SaveCampaign(campaign));
  for (; campaign.elapsed < absl::Hours(24); campaign.elapsed += absl::Seconds(1)) {
    campaign.rules[1].count = ++campaign.cases;
    campaign.Sample();
  }
  campaign.is_finished = true;
  ASSERT_OK(store.SaveCampaign(campaign));

  const std::vector<CampaignRecord> stored = store.LoadCampaigns(/*detailed=*/1).value();
  ASSERT_EQ(stored.size(), 1U);
  EXPECT_EQ(stored[0].seed, campaign.seed);
  EXPECT_TRUE(stored[0].is_finished);
  EXPECT_THAT(stored[0].timeline.size(), ::testing::AllOf(::testing::Gt(100), ::testing::Lt(1000)));
  EXPECT_EQ(stored[0].timeline.back().cases, 86400U);
  EXPECT_EQ(stored[0].timeline.back().rules_fired, 1U);
  EXPECT_EQ(store.LoadRuleTotals().value().at(1).count, 86400U);
}

// One shard's replay may well come after another shard has met the bug again.
TEST_F(StoreTest, AFixAnswersOnlyForTheSightingsThatItKnew) {
  ASSERT_OK(Open().Record({MakeOccurrences("a", 1, 5)}, At(0)));
  const std::string shard = Copy(path_, "shard.db");
  ASSERT_OK(RecordFix(OpenAt(shard), "a"));
  ASSERT_OK(OpenAt(shard).Record({MakeOccurrences("a", 1, 70)}, At(2)));
  ASSERT_OK(RecordFix(Open(), "a"));
  ASSERT_OK(Open().Merge({shard}));
  const StoredFinding found = Open().Find("a").value();
  EXPECT_EQ(NameOf(found.status), "regressed");
  EXPECT_EQ(found.example.instructions, 70U);
}

// Returns how many occurrences it added. The clock jumps about, as those of two machines may.
uint64_t WriteAtRandom(Store& store, CampaignRecord& campaign, std::mt19937& random) {
  const std::string signature(1, static_cast<char>('p' + random() % 4));
  const std::string other(1, static_cast<char>('p' + random() % 4));
  const absl::Time now = At(random() % 3);
  FindingOccurrences occurrences = MakeOccurrences(signature, 1 + random() % 9, 1 + random() % 3);
  occurrences.is_known = random() % 2 == 0;
  EXPECT_TRUE(store.Record({occurrences, MakeOccurrences(other, 1, 2)}, now).ok());
  campaign.elapsed += absl::Seconds(1);
  campaign.rules = {{"rule", ++campaign.cases}};
  campaign.Sample();
  const auto kind = random() % 6;
  absl::Status status;
  if (kind == 0) status = Group(store, signature, other);
  if (kind == 1) status = store.RecordReduced(occurrences.example, now);
  if (kind == 2) status = RecordFix(store, signature);
  if (kind == 4) status = store.Reopen(occurrences.example.signature);
  if (kind == 3) status = store.SaveCampaign(campaign);
  EXPECT_EQ(status, absl::OkStatus());
  return occurrences.count + 1;
}

TEST_F(StoreTest, MergesGiveOneResultInAnyOrderAndCountEachSightingOnce) {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    std::mt19937 random(seed);
    const auto name = [&](int number) { return absl::StrCat(seed, "-", number, ".db"); };
    std::vector<std::string> paths = {PathOf(name(0)), PathOf(name(1))};
    uint64_t occurrences = 0;
    for (int round = 0; round < 3; ++round) {
      // A copy is taken, and later written to, while the run in the original goes on.
      const std::string path = paths[round];
      Store store = OpenAt(path);
      CampaignRecord campaign;
      for (int step = 0; step < 6; ++step) {
        occurrences += WriteAtRandom(store, campaign, random);
        if (step == 2) paths.push_back(Copy(path, name(2 + round)));
      }
    }
    ASSERT_OK(OpenAt(PathOf(name(8))).Merge(paths));
    std::shuffle(paths.begin(), paths.end(), random);
    for (const std::string& path : paths) ASSERT_OK(OpenAt(paths[0]).Merge({path, path}));
    EXPECT_EQ(Dump(paths[0]), Dump(PathOf(name(8)))) << "seed " << seed;

    const std::vector<FindingSummary> findings = OpenAt(paths[0]).LoadSummaries().value();
    for (const FindingSummary& finding : findings) occurrences -= finding.count;
    EXPECT_EQ(occurrences, 0U) << "seed " << seed;
  }
}

TEST_F(StoreTest, AMergeThatFailsHalfwayChangesNothing) {
  ASSERT_OK(Open().Record({MakeOccurrences("a", 1, 1)}, At(0)));
  const std::string good = Copy(path_, "good.db");
  ASSERT_OK(Open().Record({MakeOccurrences("b", 1, 1)}, At(0)));
  Execute("PRAGMA foreign_keys = OFF; DELETE FROM signatures");
  const std::string target = PathOf("target.db");
  const absl::Status status = OpenAt(target).Merge({good, path_});
  EXPECT_THAT(std::string(status.message()), HasSubstr(path_ + ": the database is damaged"));
  EXPECT_EQ(Dump(target), "");
}

TEST_F(StoreTest, LosesNothingWhenProcessesShareANewFile) {
  const auto work = [&](uint64_t /*item*/, WorkerStatus& /*worker_status*/) {
    return Open().Record({MakeOccurrences("a", 1, 1)}, absl::UnixEpoch()).ToString();
  };
  const auto expect_ok = [](const WorkerPool::Reply& reply) {
    EXPECT_EQ(reply.bytes, "OK");
    return absl::OkStatus();
  };
  ASSERT_TRUE(RunInWorkers({.jobs = 8}, 32, work, expect_ok).ok());
  EXPECT_EQ(Open().Find("a").value().count, 32U);
}

TEST_F(StoreTest, ReadingCreatesNothing) {
  EXPECT_FALSE(Store::Open(path_, Store::Access::kRead).ok());
  EXPECT_FALSE(ReadSourceFile(path_).ok());
}

TEST_F(StoreTest, RefusesAFileThatIsNoDatabase) {
  std::ofstream(path_) << "x";
  ExpectRefusedAndUntouched("not an hhfuzz database");
  std::ofstream(path_) << "some notes";
  ExpectRefusedAndUntouched("not a database");
}

TEST_F(StoreTest, RefusesAnotherProgramsDatabase) {
  Execute("PRAGMA journal_mode = WAL; CREATE TABLE findings (x); PRAGMA user_version = 1");
  ExpectRefusedAndUntouched("not an hhfuzz database");
}

TEST_F(StoreTest, RefusesANewerSchema) {
  Open();
  Execute("PRAGMA user_version = 1000");
  ExpectRefusedAndUntouched("version 1000, newer");
}

}  // namespace
}  // namespace hhfuzz
