#include "reports/store/summaries.h"

#include <map>
#include <tuple>
#include <utility>

#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// A finding is fixed when a replay has answered for every sighting, so no clock decides that. It
// is known if it was listed when last seen. Examples are ranked by min() of a sort key, since ORDER
// BY would build a temporary table each time, which is most of the cost of a merge.
constexpr absl::string_view kSummarize = R"sql(
REPLACE INTO summaries
SELECT ?1,
  CASE WHEN min(count IS fixed_count) THEN 'fixed'
       WHEN max(fixed_count IS NOT NULL AND NOT reopened) THEN 'regressed'
       WHEN substr(max(last_seen || known), -1) = '1' THEN 'known'
       ELSE 'new' END,
  sum(count), min(first_seen), max(last_seen),
  (SELECT key FROM (
    SELECT key, min(printf('%d%d%020d%s%s', fixed, program = '', instructions, recorded, key))
    FROM examples WHERE signature = ?1 AND reduced = 0)),
  (SELECT key FROM (
    SELECT key, min(printf('%d%020d%020d%s%s', fixed, instructions, length(program), recorded, key))
    FROM examples WHERE signature = ?1 AND reduced = 1 AND fixed <= (
      SELECT min(fixed) FROM examples WHERE signature = ?1 AND reduced = 0)))
FROM sightings WHERE signature = ?1
)sql";

// A signature in a union-find forest.
struct Member {
  const std::string* signature = nullptr;
  bool is_duplicate = false;
  Member* parent = nullptr;

  Member& Root() {
    Member* member = this;
    for (; member->parent != nullptr; member = member->parent) {
      if (member->parent->parent != nullptr) member->parent = member->parent->parent;
    }
    return *member;
  }

  // Merged stores may disagree, or even form a cycle. This settles it the same way in any order.
  bool Outranks(const Member& other) const {
    return std::tie(is_duplicate, *signature) < std::tie(other.is_duplicate, *other.signature);
  }
};

absl::StatusOr<std::map<std::string, Member>> ReadGroups(Database& database) {
  HH_VALUE_OR_RETURN(rows, database.Query("SELECT signature, same_as FROM duplicates"));
  std::map<std::string, Member> members;
  std::vector<std::pair<Member*, Member*>> pairs;
  for (SqlRow& row : rows) {
    Member& duplicate = members[row.NextText()];
    duplicate.is_duplicate = true;
    pairs.emplace_back(&duplicate, &members[row.NextText()]);
  }
  for (auto& [signature, member] : members) member.signature = &signature;
  for (const auto& [duplicate, kept] : pairs) {
    Member& first = duplicate->Root();
    Member& second = kept->Root();
    if (first.Outranks(second)) second.parent = &first;
    if (second.Outranks(first)) first.parent = &second;
  }
  return members;
}

}  // namespace

absl::Status Summarize(Database& database, const std::string& signature) {
  return database.Run(kSummarize, {signature});
}

absl::Status SummarizeAll(Database& database) {
  return database.ForEachRow("SELECT DISTINCT signature FROM sightings", {},
                             [&](SqlRow& row) { return database.Run(kSummarize, row.values()); });
}

absl::Status GroupDuplicates(Database& database) {
  HH_VALUE_OR_RETURN(members, ReadGroups(database));
  for (auto& [signature, member] : members) {
    HH_RETURN_IF_ERROR(database.Run("UPDATE signatures SET finding = ? WHERE signature = ?",
                                    {*member.Root().signature, signature}));
  }
  return absl::OkStatus();
}

}  // namespace hhfuzz
