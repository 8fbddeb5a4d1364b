#include "records_commands.hpp"

#include "support/fail.hpp"
#include "support/files.hpp"
#include "tuning/records/records.hpp"

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

Report Write(const RecordSet& records, const fs::path& output) {
  const std::size_t count = records.by_key().size();
  if (!output.empty()) {
    ReplaceFile(output, records.ToLines());
    return {fmt::format("{}: {} records", output.string(), count),
            {{"output", output.string()}, {"count", count}}};
  }
  Report report{records.ToLines(), {{"count", count}, {"records", Json::array()}}};
  for (const auto& [key, record] : records.by_key()) {
    report.json["records"].push_back(Json::parse(record.ToLine()));
  }
  return report;
}

struct Merged {
  explicit Merged(const std::vector<fs::path>& files, const fs::path& output = {}) {
    for (const fs::path& file : files) {
      const std::vector<std::string> bad = records.MergeFile(file);
      for (const std::string& line : bad) fmt::print(stderr, "kiln: {}\n", line);
      std::error_code absent;
      if (!bad.empty() && fs::equivalent(file, output, absent)) {
        Fail(Status::InvalidArgument, "writing over {} would lose those lines", file.string());
      }
      bad_lines.insert(bad_lines.end(), bad.begin(), bad.end());
    }
  }

  Report Annotate(Report report) const {
    report.json["bad_lines"] = bad_lines;
    report.met_bad_input = !bad_lines.empty();
    return report;
  }

  RecordSet records;
  std::vector<std::string> bad_lines;
};

}  // namespace

Report ExportRecords(const fs::path& output, const Settings& settings) {
  return Write(Records(settings).Folder().All(), output);
}

Report MergeRecords(const std::vector<fs::path>& files, const fs::path& output) {
  const Merged merged(files, output);
  if (merged.records.by_key().empty() && !merged.bad_lines.empty()) return merged.Annotate({});
  return merged.Annotate(Write(merged.records, output));
}

Report ImportRecords(const std::vector<fs::path>& files, const Settings& settings) {
  const Merged merged(files);
  const std::size_t stored = Records(settings).Import(merged.records);
  const std::size_t known = merged.records.by_key().size() - stored;
  return merged.Annotate(
      {fmt::format("{} stored, and {} already known or outranked", stored, known),
       {{"stored", stored}, {"already_known", known}}});
}

}  // namespace kiln::cli
